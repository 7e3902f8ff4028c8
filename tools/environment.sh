# Sourced by the other scripts, which run from the repository's root.

# environment DIR PIP_ARGUMENT...: make DIR a virtual environment, install into it, activate it.
environment() {
  local folder=$1 wanted
  shift
  [[ -x $folder/bin/python ]] || "${PYTHON:-python3}" -m venv "$folder"
  source "$folder/bin/activate"
  # Modules are compiled on first use. If that were not kept, each TensorFlow import would pay it.
  unset PYTHONDONTWRITEBYTECODE
  wanted="$* $(cksum <pyproject.toml)"
  if ! grep -qsxF -- "$wanted" "$folder/installed"; then
    echo "Installing into $folder: $*" >&2
    python -m pip install --quiet --no-compile "$@"
    echo "$wanted" >>"$folder/installed"
  fi
}
