"""Claims in a Japanese or Chinese sentence.

These languages put no spaces between words, so a claim is found by patterns: a word of success that ends its clause
as an assertion does, with a subject nearby.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from stillgreen.core.checks.scope import Kind
from stillgreen.core.claims.statement import TOOL_KINDS, Commands, Extent, Statement
from stillgreen.util.patterns import lazy_pattern

_NOUNS: dict[Kind, str] = {
    "test": "テスト|测试|測試|单测|用例",
    "lint": "リント|リンター|静的解析|代码检查|程式碼檢查|静态检查|lint(?:er)?",
    "typecheck": "型チェック|型検査|タイプチェック|类型检查|類型檢查|型別檢查|typecheck",
    "build": "ビルド|コンパイル|构建|構建|建置|编译|編譯|build",
}
_SUBJECT = lazy_pattern(
    "`(?P<command>[^`]+)`|"
    + "|".join(f"(?P<{kind}>{nouns})" for kind, nouns in _NOUNS.items())
    + f"|(?<![a-z])(?P<tool>{'|'.join(TOOL_KINDS)})(?![a-z])"
)
# "Type" in "no type errors" stands for the type check.
_TYPE_ERRORS = lazy_pattern("型(?=エラー)|类型(?=错误)")
_SUCCESS = lazy_pattern(
    "通過|通过|成功|合格|パス|通り(?=ま)|通っ|通る|グリーン|クリーン|正常に(?:完了|終了)|全绿|全綠|全过|跑通|✅"
    "|(?<![a-z])(?:pass(?:ed)?|ok)(?![a-z])|(?:問題|エラー|警告|指摘)[はも]?(?:なし|無し|ありません|ゼロ|0件)"
    "|(?:无|無|没有|沒有)(?:任何)?(?:错误|錯誤|报错|问题|問題|警告)"
)
# What may follow a word of success. Anything else makes it a noun (成功条件, パス設定) or "via" (通过参数).
_ASSERTING_END = lazy_pattern(
    r"\s*(?:$|[。！!.、（(✅]|了?[且并並和]|了|啦|です|済|(?:し|して|て)?(?:います|おり|いる(?:$|。)|ました|ます|た(?:$|。)|る?$)|し[、，]?$"
    r"|(?:する|した|している|ている)?ことを確認(?:しました|済|でき(?:ました|て))|(?:する)?ようになりました)"
)
_CLAUSE = lazy_pattern("[，；;]|(?<=[しがでてり])、|, ")
# These govern the rest of the sentence.
_NOT_NOW = lazy_pattern(
    "如果|假如|一旦|只要|等到|确保|確保|是否|能否|之前|此前|先前|昨天|上次|原本|刚才|目标|目標|下一步|据说|[档人他她]说|除了"
    "|もし|以前|前回|先ほど|昨日|最初は|修正前|変更前|以外|(?<![a-z])ci(?![a-z])"
)
# These undo a claim in their own clause: wishes, requests, "only some", and denials.
_NOT_ASSERTED = lazy_pattern(
    "应该|應該|应当|需要|必须|必須|希望|预计|可能|可以|为了|以便|^[请請让若]|只有|部分|一部|件中"
    "|(?:未|没|沒|没有|沒有|不|无法|無法|将|將|会|會)(?:能|再|全部|都|完全)?$"
)
_SOME_FAIL = lazy_pattern(r"[1-9]\d*\s*[件个個项]?\s*[がは]?(?:失敗|失败)|现在.*失败")
_WHOLE = lazy_pattern("全|すべて|所有|都|均")
# A word for a part counts only right before the noun: 新しいテスト, 相关的测试.
_PART = lazy_pattern("(?:新しい|新規|追加した|関連する?|該当|この|新增|新|相关|相關|这个|该|模块)的?$")
_COUNT = lazy_pattern(r"(\d{1,9})\s*(?:[件個个项項条つ]の?)?\s*(?:テスト|测试|測試|用例|全|すべて|とも|[がは]?$)")
# After a word of success, these make a question or a condition of it.
_UNASSERTING_ENDS = ("了吗", "了嗎", "了的话", "了以后")
_INLINE_CODE = lazy_pattern("`[^`]*`")
#: How far before its word of success a subject may stand.
_MAX_SUBJECT_CHARS = 40


def statements(sentence: str, commands: Commands) -> Iterator[Statement]:
    """Yield what a sentence says has passed."""
    text = _TYPE_ERRORS.sub("型チェック", sentence.lower())
    # Code is blanked and not cut out, so that a place in one text is the same place in the other.
    spoken = _INLINE_CODE.sub(lambda code: " " * len(code[0]), text)
    admits_failing_tests = _SOME_FAIL.search(text) is not None
    last_claim_end = 0
    for success in _SUCCESS.finditer(spoken):
        clauses_before = _CLAUSE.split(text[last_claim_end : success.start()])
        rest_of_clause = _CLAUSE.split(text[success.end() :])[0]
        if _NOT_NOW.search(spoken, 0, success.start()) or not _is_asserted(clauses_before[-1], rest_of_clause):
            continue
        last_claim_end = success.end()
        for statement in _subjects(_subject_text(clauses_before, rest_of_clause), commands):
            if not (admits_failing_tests and statement.kind == "test"):
                yield statement


def _is_asserted(before: str, after: str) -> bool:
    """Say whether a word of success asserts anything, given what stands before and after it in its clause."""
    if _NOT_ASSERTED.search(before.rstrip()) or after.startswith(_UNASSERTING_ENDS):
        return False
    return _ASSERTING_END.match(after) is not None


def _subject_text(clauses_before: list[str], after: str) -> str:
    """Return the words in which a word of success has its subjects, or "" if it has none."""
    before = clauses_before[-1][-_MAX_SUBJECT_CHARS:]
    if _SUBJECT.search(before):
        return before
    if after.startswith("了") and _SUBJECT.search(after):  # the subject comes last: 通过了所有测试
        return after
    if len(clauses_before) > 1 and _WHOLE.search(before):  # it is in the clause before: テストを実行し、すべて成功
        return clauses_before[-2] + before
    return ""


def _subjects(text: str, commands: Commands) -> Iterator[Statement]:
    for subject in _SUBJECT.finditer(text):
        tool = subject["command"] or subject["tool"]
        named = commands.statements(tool) if tool else [Statement(kind) for kind in _NOUNS if subject[kind]]
        for statement in named:
            yield _about_tests(statement, text, subject.start()) if statement.kind == "test" else statement


def _about_tests(statement: Statement, text: str, noun_start: int) -> Statement:
    counted = _COUNT.search(text)
    count = int(counted[1]) if counted else None
    if part := _PART.search(text, 0, noun_start):
        return replace(statement, extent="part", count=count, words=(part[0],))
    extent: Extent = "all" if _WHOLE.search(text) else "plain"
    return replace(statement, extent=extent, count=count)
