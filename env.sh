# `source env.sh`, after `make demo` or `make test`: a shell with the package, its messages,
# `pointsea` and the nodes. For bash and zsh.
_root=$(cd "$(dirname "${BASH_SOURCE[0]:-$0}")" && pwd)
. "$_root/.venv/bin/activate"
export AMENT_PREFIX_PATH="$_root/.venv${AMENT_PREFIX_PATH:+:$AMENT_PREFIX_PATH}"
export CMAKE_PREFIX_PATH="$_root/.venv${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}"
if [ -f "$_root/install/local_setup.sh" ]; then
  COLCON_CURRENT_PREFIX="$_root/install"
  . "$_root/install/local_setup.sh"
fi
# The checkout comes before its installed copy, so that an edit needs no build.
export PYTHONPATH="$_root${PYTHONPATH:+:$PYTHONPATH}"
export PATH="$_root/scripts:$PATH"
unset _root COLCON_CURRENT_PREFIX
