# shellcheck shell=bash
# Installing and building, for ./run. Every step first looks whether it has anything to do.

: "${root:?set root to the checkout before sourcing this file}"

build_packages=(
  ca-certificates ccache cmake g++ mold ninja-build pkg-config python3-venv
  libavcodec-dev libavfilter-dev libavformat-dev libavutil-dev libswscale-dev
  libexif-dev libheif-dev libjpeg-dev liblcms2-dev libwebp-dev libxxhash-dev libyuv-dev libzimg-dev zlib1g-dev
  libcli11-dev libcsv-dev libfmt-dev libprotozero-dev libsimdjson-dev libtomlplusplus-dev libutf8proc-dev
  libyaml-cpp-dev nlohmann-json3-dev
  libcurl4-openssl-dev libgloo-dev liblmdb-dev libsentencepiece-dev libssl-dev
  qt6-base-dev qt6-qpa-plugins libgl-dev libqcustomplot-dev fonts-dejavu-core fonts-inter
)

say() { printf '==> %s\n' "$*" >&2; }
fail() {
  printf './run: %s\n' "$*" >&2
  exit 1
}

as_root() {
  if [[ $EUID -eq 0 ]]; then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    fail "there is no sudo here. Have an administrator install the packages above, then try again."
  fi
}

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

# The newest Clang from 18 on that is installed, or nothing. It compiles LibTorch's headers many times
# faster than g++, and its clang-tidy can use the same precompiled headers.
clang_version() {
  local version
  for version in {30..18}; do
    if [[ -x /usr/bin/clang++-$version ]]; then
      echo "$version"
      return
    fi
  done
}

# Takes package names, in which CLANG stands for the version of Clang.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "This is not Debian or Ubuntu, so these, or their equivalents, must be installed already: ${*//-CLANG/}"
    return
  fi
  local version package missing=()
  version=$(clang_version)
  for package in "${@//CLANG/${version:-CLANG}}"; do
    is_installed "$package" || missing+=("$package")
  done
  [[ ${#missing[@]} -gt 0 ]] || return 0

  say "Root is needed only to install these packages with apt-get: ${missing[*]//CLANG/(newest)}"
  as_root apt-get update -qq || say "Some package lists could not be refreshed; trying with those at hand."
  if [[ -z $version ]]; then
    version=$(apt-cache pkgnames clang- | sed -n 's/^clang-\([0-9][0-9]*\)$/\1/p' | sort -n | tail -n 1)
    [[ ${version:-0} -ge 18 ]] || fail "this distribution offers no Clang 18 or later."
  fi
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]//CLANG/$version}"
}

# The tests start a Slurm of their own, which takes root; without it they skip. A machine that has
# any part of Slurm keeps what it has, and the services of the packages added here are turned off.
install_slurm() {
  [[ $EUID -eq 0 ]] && command -v dpkg-query >/dev/null || return 0
  local name added=()
  for name in sbatch slurmctld slurmd; do
    if PATH=$PATH:/usr/sbin command -v "$name" >/dev/null; then return 0; fi
  done
  for name in munge slurmctld slurmd; do
    is_installed "$name" || added+=("$name")
  done
  install_packages slurm-client "${added[@]}"
  for name in "${added[@]}"; do
    if [[ -d /run/systemd/system ]]; then
      systemctl disable --now "$name"
    else
      invoke-rc.d "$name" stop || true
      update-rc.d "$name" disable
    fi
  done >&2
}

# Installs packaging/requirements/NAME.txt into the environment, unless it is there as it now reads.
# Usage: install_wheels NAME DESCRIPTION [PIP_OPTION]...
install_wheels() {
  local list=$root/packaging/requirements/$1.txt stamp=$venv/installed-$1.txt
  if ! "$venv/bin/python" -c 'import pip' 2>/dev/null; then
    /usr/bin/python3 -m venv --clear "$venv"
  fi
  cmp -s "$list" "$stamp" && return
  say "Installing $2 into $venv"
  "$venv/bin/python" -m pip install --disable-pip-version-check --no-cache-dir -r "$list" "${@:3}" >&2
  cp "$list" "$stamp"
}

# Prints 12 or 13, the CUDA whose LibTorch suits this machine's driver and GPUs. Usage: choose_cuda WITHOUT_DRIVER
choose_cuda() {
  if [[ -n ${REELSMITH_CUDA:-} ]]; then
    [[ $REELSMITH_CUDA =~ ^1[23]$ ]] || fail "REELSMITH_CUDA is '$REELSMITH_CUDA', but must be 12 or 13."
    echo "$REELSMITH_CUDA"
    return
  fi
  # Lines such as "535.247.01, 8.6". Debian installs the driver without nvidia-smi if it is asked to.
  local gpus
  gpus=$(nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null) ||
    gpus=$(cat /sys/module/nvidia/version 2>/dev/null) || gpus=
  awk -F ', *' -v cuda="$1" '
    $1 + 0 > 0 { hasDriver = 1; if ($1 + 0 < 580 || ($2 + 0 > 0 && $2 + 0 < 7.5)) isOld = 1 }
    END { print !hasDriver ? cuda : isOld ? 12 : 13 }' <<<"$gpus"
}

# Sets `cuda`, `wheels` and `venv`, an environment for each LibTorch. Usage: choose_libtorch [CUDA_WITHOUT_DRIVER]
choose_libtorch() {
  cuda=$(choose_cuda "${1:-13}")
  local suffix=-cuda$cuda
  wheels=libtorch${suffix/-cuda13/}
  venv=${XDG_CACHE_HOME:-$HOME/.cache}/reelsmith/venv${suffix/-cuda13/}
}

# Usage: set_up [tests [PACKAGE...] | lint | package]
set_up() {
  if [[ ${1:-} == package && -z ${LIBTORCH:-} ]]; then
    choose_libtorch 12 # without a driver it is for other machines, and CUDA 12 runs on more of them
    say "The package is for CUDA $cuda, and needs a driver from $((cuda == 12 ? 525 : 580)) on. REELSMITH_CUDA=12 or 13 chooses."
  else
    choose_libtorch
  fi

  local packages=("${build_packages[@]}" clang-CLANG) codecs=(dav1d libde265)
  case ${1:-} in
    tests)
      packages+=(colord-data ffmpeg imagemagick iproute2 libclang-rt-CLANG-dev libheif-examples openssl shellcheck "${@:2}")
      codecs+=(aomenc x265)
      ;;
    package) packages+=(binutils dpkg-dev pigz) ;;
    lint) packages+=(clang-tidy-CLANG git shellcheck) ;;
  esac
  install_packages "${packages[@]}"
  # After Debian 12, libheif's codecs are packages of their own.
  if dpkg-query -W -f '${Depends}${Recommends}${Suggests}' libheif1 2>/dev/null | grep -q libheif-plugin; then
    install_packages "${codecs[@]/#/libheif-plugin-}"
  fi

  if [[ -z ${LIBTORCH:-} || ${1:-} == tests ]]; then
    install_wheels "$wheels" "LibTorch with its CUDA $cuda libraries (5 to 7 GB)"
  fi
  case ${1:-} in
    tests)
      install_slurm
      install_wheels tests "the reference implementations that the tests compare with"
      install_wheels tests-without-dependencies "OpenCLIP's tokenizer" --no-deps
      ;;
    lint) install_wheels lint "the formatters" ;;
  esac
}

# The CMake preset that configure and build work on, and its folder.
preset=default
binary_dir=$root/build

configure() {
  local version libtorch compiler stamp=$binary_dir/configured-with.txt
  version=$(clang_version)
  compiler=${CXX:-clang++${version:+-$version}}
  libtorch=${LIBTORCH:-$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("platlib"))')/torch}
  local options=(
    "-DLIBTORCH=$(realpath -m "$libtorch")" "-DREELSMITH_PYTHON=$venv/bin/python" "-DCMAKE_CXX_COMPILER=$compiler"
    -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=mold
  )
  local wanted
  wanted=$(echo "$root" "${options[@]}" && cat "$root/CMakePresets.json")
  [[ -f $binary_dir/build.ninja && -f $stamp && $(<"$stamp") == "$wanted" ]] && return
  say "Configuring"
  cmake -S "$root" --preset "$preset" --fresh --log-level=WARNING "${options[@]}" >&2
  echo "$wanted" >"$stamp"
}

# Usage: build TARGET...
build() {
  configure
  # A compiler with LibTorch's headers takes up to 2 GB.
  local cores by_memory
  cores=$(nproc)
  by_memory=$(awk '/^MemTotal/ { print int($2 / 2000000) + 1 }' /proc/meminfo)
  # Without its depend mode, ccache reads the precompiled headers as text for every file.
  CCACHE_DEPEND=1 CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime \
    cmake --build "$binary_dir" --parallel $((cores < by_memory ? cores : by_memory)) --target "$@" >&2
}
