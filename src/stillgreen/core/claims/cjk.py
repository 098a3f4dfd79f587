"""Claims in a Japanese or Chinese sentence."""

import re
from collections.abc import Iterator

from stillgreen.core.claims.statement import TOOL_KINDS, Extent, Statement, command_kind
from stillgreen.core.scope import Kind

_NOUNS: dict[Kind, str] = {
    "test": "テスト|测试|測試|单测|用例",
    "lint": "リント|リンター|静的解析|代码检查|程式碼檢查|静态检查|lint(?:er)?",
    "typecheck": "型チェック|型検査|タイプチェック|型(?=エラー)|类型检查|類型檢查|型別檢查|类型(?=错误)|typecheck",
    "build": "ビルド|コンパイル|构建|構建|建置|编译|編譯|build",
}
_SUBJECT = re.compile(
    "`(?P<command>[^`]+)`|"
    + "|".join(f"(?P<{kind}>{nouns})" for kind, nouns in _NOUNS.items())
    + f"|(?<![a-z])(?P<tool>{'|'.join(TOOL_KINDS)})(?![a-z])"
)
_SUCCESS = re.compile(
    "通過|通过|成功|合格|パス(?![をのがはに名ワ])|通り(?=ま)|通っ|通る|グリーン|クリーン(?!ア)|全绿|全綠|全过|✅|(?<![a-z])(?:pass(?:ed)?|ok)(?![a-z])"
    "|(?:問題|エラー|警告|指摘)[はも]?(?:なし|無し|ありません|ゼロ|0件)|(?:无|無|没有|沒有)(?:任何)?(?:错误|錯誤|报错|问题|問題|警告)"
)
_CLAUSE = re.compile("[，；;]|(?<=[しがでてり])、|, ")
_NOT_ASSERTED = re.compile(
    "如果|若|假如|一旦|只要|等到|确保|確保|确认是否|是否|能否|应该|應該|应当|将|將|会|會|需要|必须|必須|希望|预计|可能|为了|以便|请|請|让|使"
    "|未|没(?!有?(?:任何)?(?:错|报|问|警))|沒(?!有?(?:任何)?(?:錯|問|警))|不|无法|無法|之前|此前|先前|上次|原本|除了|只有|部分"
    "|もし|以前|前回|先ほど|修正前|変更前|一部|以外|(?<![a-z])ci(?![a-z])"
)
_DISOWNED_AFTER = re.compile(
    "ません|ない|なかっ|ず|れば|たら|なら|ように|はず|予定|必要|ください|でしょう|と思|かも|まで|させ|ため|場合|か(?:どうか|を|確|$|。)"
    "|ことを確認(?:します|する|して(?!い))|ていました|と[言書]|^(?:之?[后後前]|时|時|的|率|不了)|吗|嗎|的话"
)
_SOME_FAIL = re.compile(r"[1-9]\d*\s*[件个個项]?\s*[がは]?(?:失敗|失败)")
_WHOLE = re.compile("全|すべて|所有|都|均")
_PART = re.compile("新|追加|関連|該当|相关|相關|单元|單元|集成|ユニット|単体|結合|統合|この|这个|该")
_COUNT = re.compile(r"(\d+)\s*(?:件|個|个|项|項|条|つ|テスト)")
_REACH = 40


def statements(sentence: str) -> Iterator[Statement]:
    lowered = sentence.lower()
    partly_red = _SOME_FAIL.search(lowered)
    for clause in _CLAUSE.split(lowered):
        start = 0
        for success in _SUCCESS.finditer(clause):
            before, after = clause[start : success.start()], clause[success.end() :]
            if _NOT_ASSERTED.search(re.sub("`[^`]*`", "", clause[: success.start()])) or _DISOWNED_AFTER.search(after):
                continue
            # Chinese may also put the subject last: 通过了所有测试.
            about = after if after.startswith("了") and not _SUBJECT.search(before) else before[-_REACH:]
            start = success.end()
            yield from (s for s in _subjects(about) if not (partly_red and s.kind == "test"))


def _subjects(text: str) -> Iterator[Statement]:
    for subject in _SUBJECT.finditer(text):
        tool = subject["command"] or subject["tool"] or ""
        kind = command_kind(tool) if tool else next(kind for kind in _NOUNS if subject[kind])
        if kind is None:
            continue
        if kind != "test":
            yield Statement(kind, tool=tool)
            continue
        count = _COUNT.search(text)
        extent: Extent = "part" if _PART.search(text) else "all" if _WHOLE.search(text) else "plain"
        yield Statement(kind, extent, int(count[1]) if count else None, tool)
