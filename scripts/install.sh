# Sourced by the other scripts, with $root set. `install_pins FILE` makes .venv hold what FILE pins.

venv="$root/.venv"
# The pins are installed uncompiled. Unless Python keeps what it compiles, every start takes seconds longer.
unset PYTHONDONTWRITEBYTECODE

find_python() {
    for python in python3 python3.13 python3.12 python3.11; do
        if "$python" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' 2>/dev/null; then
            return
        fi
    done
    python=python3
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && return
    echo "peerassess needs Python 3.11 or newer, and there is none on the PATH." >&2
    exit 1
}

install_pins() {
    stamp="$venv/installed-$(basename "$1")"
    # The project is installed by its path, so a checkout that was moved needs it again.
    expected_checksum="$(echo "$root" | cat - "$root/$1" | cksum)"
    if [ -x "$venv/bin/python" ] && [ "$(cat "$stamp" 2>/dev/null)" = "$expected_checksum" ]; then
        return
    fi
    if [ ! -x "$venv/bin/python" ]; then
        find_python
        "$python" -m venv --clear "$venv"
    fi
    "$venv/bin/python" -m pip --version >/dev/null 2>&1 || "$venv/bin/python" -m ensurepip >/dev/null
    echo "Installing the dependencies in $1 into .venv. The first time, this takes a minute or two." >&2
    set -- "$root/$1" --quiet --disable-pip-version-check --no-compile --no-deps
    "$venv/bin/python" -m pip install --requirement "$@" --editable "$root"
    echo "$expected_checksum" >"$stamp"
}
