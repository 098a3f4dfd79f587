"""The options of the programs that only start another."""

from stillgreen.shell.programs.options.rows import Options

PYTHON = Options(
    harmless="-B -u -s -E -I -P -R -W=default*|always*|once* -X=utf8*|faulthandler|importtime|tracemalloc*|pycache*",
    stricter="-b -W=error* -X=dev|warn_default_encoding",
    varying="-X= -S",
    narrowing="-W=ignore*",
    replacing="-O -W=",
)
UV = Options(
    harmless="""
    --with= --with-requirements= --with-editable= --from= --extra= --all-extras --group= --all-groups --only-group=
    --no-group= --dev --no-dev --only-dev --no-default-groups --package= --all-packages --frozen --locked --no-sync
    --active --isolated --no-project --exact --refresh --reinstall --reinstall-package= --index= --default-index=
    --index-url= --extra-index-url= --link-mode= --native-tls --managed-python --no-managed-python --color= -n -m
    --module --no-python-downloads --no-build-isolation --no-editable --no-config --project=.
    """,
    varying="""
    --python|-p= --resolution= --prerelease= --exclude-newer= --upgrade|-U --env-file= --no-sources --project=
    --with=*==*|*<*|*@* --from=*==*|*<*|*@*
    """,
    replacing="--project=../*|/*|~*",
    folder="--directory=",
)
POETRY = Options(harmless="-n --no-interaction --no-plugins", folder="-C|--directory=", varying="-P|--project=")
PIPX = Options(harmless="--spec=", varying="--python=")
CONDA = Options(harmless="--no-capture-output --live-stream", varying="--name|-n= --prefix|-p=", folder="--cwd=")
COVERAGE = Options(harmless="-m -a -p -L --* --source= --rcfile= --omit= --include= --data-file= --concurrency=")
NPX = Options(
    harmless="-y --yes --no --no-install --prefer-offline --prefer-online -s -p|--package= -c",
    stricter="--workspaces|-ws|--recursive|-r",
    varying="--bun -p|--package=node@*|typescript@*",
    parts="--workspace|-w= --filter|-F=",
)
NYC = Options(
    harmless="-r= -o= -x= -n= --all --include= --exclude= --src= --reports-dir= --temp-dir= --clean",
    stricter="--check-coverage --100 --lines= --branches= --functions= --statements= --per-file",
)
ENV = Options(harmless="-u|--unset=", varying="-i|--ignore-environment", folder="-C|--chdir=")
DOTENV = Options(harmless="-o --override --overload", varying="-e|-f|--env-file= -c= -v=")
#: Tools that prepare an environment, in which the project's own settings choose the versions.
TOOL_MANAGERS = Options(
    harmless="-* --command -c -j= --extra-experimental-features=",
    varying="-E|--env= --env-file= --config=",
    folder="-C|--cd=",
)
#: What matters to a container is whose files it has, which `containers` works out.
CONTAINER = Options(
    harmless="""
    -* -e= --env= --env-file= -u= --user= -v= --volume= -p= --publish= --name= --network= --entrypoint= -w= --workdir=
    -f= --file= --mount= -m= --memory= --cpus= --add-host= --cap-add= --security-opt= --shm-size= --tmpfs= --gpus=
    --label= -l= --hostname= --pull= --profile= --project-name= --env-from-file= --volumes-from= --ulimit= --device=
    -n= --namespace= -c= --container= --context= --kubeconfig= -i -t -d -T
    """,
    varying="--platform=",
)
WSL = Options(harmless="-e|--exec -u|--user= --shell-type=", varying="-d|--distribution=", folder="--cd=")
SSH = Options(harmless="-* -b= -c= -D= -E= -e= -F= -i= -J= -L= -l= -m= -o= -p= -R= -S= -W=")


def only_harmless(valued: str = "") -> Options:
    """Return the options of a wrapper that cannot change what is checked. Those in `valued` take a value."""
    return Options(harmless=" ".join(["-*", *(f"{option}=" for option in valued.split())]))
