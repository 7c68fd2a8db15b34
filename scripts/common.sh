# shellcheck shell=bash
# Shared by the scripts: finds or installs what Rondo needs, and configures build/.
#
# RONDO_CMAKE_ARGS holds further arguments for CMake, separated by blanks.

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
build=$root/build
read -r -a cmake_args <<<"${RONDO_CMAKE_ARGS:-}"

# nproc answers with OMP_NUM_THREADS where that is set.
cores=$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc)
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$((cores < 16 ? cores : 16))}

# For scripts/loopback-slurm, and the tests that it runs.
slurm_packages=(munge slurmctld slurmd slurm-client slurm-wlm-basic-plugins libpmix-dev)

say() { echo "rondo: $*" >&2; }

die() {
  say "$@"
  exit 1
}

have() { command -v "$1" >/dev/null; }

# NVIDIA's packages do not put nvcc on the PATH.
if ! have nvcc && [[ -x ${CUDA_HOME:-/usr/local/cuda}/bin/nvcc ]]; then
  PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
fi

can_install() {
  have apt-get && { ((EUID == 0)) || { have sudo && sudo -n true 2>/dev/null; }; }
}

# install_packages [PACKAGE...]: installs them, or names them and stops.
install_packages() {
  (($# > 0)) || return 0
  say "missing: $*"
  can_install || die "load modules that provide these, or on Debian or Ubuntu run:" \
    "sudo apt-get install $*"
  say "installing them with apt-get"
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  ((EUID == 0)) || apt=(sudo -n "${apt[@]}")
  "${apt[@]}" update >&2 </dev/null || say "the package lists could not all be updated"
  "${apt[@]}" install -y --no-install-recommends "$@" >&2 </dev/null ||
    die "apt-get could not install: $*"
}

# Only tests need Slurm, and they are skipped without it. A machine that has a Slurm of its own is
# left alone: a new slurmd would join that cluster.
provide_slurm() {
  if have sbatch || [[ -e /etc/slurm/slurm.conf ]] || ! can_install; then return; fi
  local service as_root=() services=(slurmd slurmctld)
  have munge || services+=(munge)
  ((EUID == 0)) || as_root=(sudo -n)
  (install_packages "${slurm_packages[@]}") || say "the tests that need Slurm will be skipped"
  for service in "${services[@]}"; do # Debian starts them, now and at every boot.
    [[ -e /etc/init.d/$service ]] || continue
    if ! { "${as_root[@]}" /usr/sbin/update-rc.d "$service" disable &&
      "${as_root[@]}" /usr/sbin/invoke-rc.d "$service" stop; } >&2; then
      say "the $service service is not needed, but could not be turned off"
    fi
  done
}

# For the plug-in and its tests, which are skipped without these. A PETSc of the user's is left alone.
provide_petsc() {
  if [[ -n ${PETSC_DIR:-} || ${cmake_args[*]} =~ PETSC_DIR|RONDO_PETSC=OFF ]] || ! can_install; then
    return
  fi
  local skipped="some tests of the PETSc plug-in will be skipped" packages=() version
  pkg-config --exists PETSc || packages+=(libpetsc-real-dev)
  have getdp || packages+=(getdp)
  (install_packages "${packages[@]}") || say "$skipped"
  version=$(pkg-config --modversion PETSc 2>/dev/null | cut -d . -f 1,2) || return 0
  [[ $(pkg-config --variable=prefix PETSc) == /usr/lib/petscdir/* ]] || return 0
  [[ -d /usr/share/petsc/$version/share/petsc/examples/src/ksp ]] ||
    (install_packages "libpetsc$version-dev-examples") || say "$skipped"
}

have_cmake() {
  have cmake && printf '3.25\n%s\n' "$(cmake --version | awk 'NR == 1 { print $3 }')" | sort -CV
}

missing_build_tools() {
  local compiler=${CXX:-c++}
  have "${compiler%% *}" || echo g++
  have_cmake || echo cmake
  have ninja || echo ninja-build
}

# Prints a Python that can run the command-line tests.
test_python() {
  local python
  for python in python3 /usr/bin/python3; do
    if "$python" -c 'import pytest, numpy, scipy, matplotlib' 2>/dev/null; then
      "$python" -c 'import sys; print(sys.executable)'
      return
    fi
  done
  return 1
}

# missing_packages SCOPE [WITH-MUMPS]: needs the build tools.
missing_packages() {
  local log
  log=$(cmake -S "$root/scripts/probe" -B "$build/probe" -G Ninja -DRONDO_PROBE="$1" \
    -DRONDO_PROBE_MUMPS="${2:-OFF}" "${cmake_args[@]}" 2>&1) || die "CMake could not look for the libraries:"$'\n'"$log"
  cat "$build/probe/missing.txt"
  have mpirun || have mpiexec || echo openmpi-bin
  if [[ $1 == everything ]] && ! test_python >/dev/null; then
    echo python3-pytest python3-numpy python3-scipy python3-matplotlib
  fi
  if [[ $1 == everything ]] && can_install; then # Without these, some tests are skipped.
    [[ -e /usr/bin/python3-config ]] || echo python3-dev
    /usr/bin/python3 -c 'import ensurepip' 2>/dev/null || echo python3-venv
    have gfortran || echo gfortran
    have pkg-config || echo pkg-config
    have dpkg-shlibdeps || echo dpkg-dev
    have file || echo file
    [[ -e /usr/include/scotch/ptscotch.h ]] || echo libptscotch-dev
  fi
}

# shellcheck disable=SC2086  # Package names are split on purpose.
provide() {
  local missing
  missing=$(missing_build_tools)
  if [[ -n $missing ]] && ! can_install; then
    say "Rondo needs a C++20 compiler, CMake 3.25 and Ninja. It then looks for:" \
      "$(sed -n 's/^ *need(\([^ ]*\) .*/\1/p' "$root/scripts/probe/CMakeLists.txt" | xargs)"
  fi
  install_packages $missing
  have_cmake || die "$(cmake --version | head -n 1) is too old; put 3.25 or later first on the PATH"

  # MUMPS is installed where that is possible. The build can go without it, and then says so.
  missing=$(missing_packages "$1" "$(can_install && echo ON)") || exit
  [[ -n $missing ]] || return 0
  rm -rf "$build/probe" # FindMPI remembers a failure.
  install_packages $missing
  missing=$(missing_packages "$1") || exit
  [[ -z $missing ]] || die "installed, but still not found:" $missing
}

# set_up SCOPE: makes build/ ready for the "program" alone, or for "everything".
set_up() {
  local scope=$1 stamp=$build/set-up-for ready="" options=()
  if [[ -f $build/CMakeCache.txt && $stamp -nt $root/scripts/probe/CMakeLists.txt ]]; then
    ready=$(<"$stamp")
  fi
  if [[ $ready == everything ]]; then scope=everything; fi
  if [[ $ready == "$scope" && ${#cmake_args[@]} == 0 ]]; then return; fi

  rm -f "$stamp"
  provide "$scope"
  if [[ $scope == everything ]]; then provide_petsc; fi
  if [[ ! -f $build/CMakeCache.txt ]]; then
    options+=(-G Ninja -DRONDO_BUILD_{TESTS,BENCH}"=OFF")
  fi
  if [[ $scope == everything ]]; then
    options+=(-DRONDO_BUILD_{TESTS,BENCH,EXAMPLES}"=ON" "-DPython3_EXECUTABLE=$(test_python)")
  fi
  cmake -S "$root" -B "$build" "${options[@]}" "${cmake_args[@]}" ||
    die "CMake failed; to give it arguments, set RONDO_CMAKE_ARGS"
  echo "$scope" >"$stamp"
}

# compile TARGET
compile() { cmake --build "$build" --parallel "$jobs" --target "$1"; }
