# Builds with MSVC and checks on real Windows what Wine cannot show. It has not run yet.
name: windows

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: windows-2022
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: ~/AppData/Local/vcpkg/archives
          key: vcpkg-${{ hashFiles('vcpkg.json') }}
      - name: Configure
        run: |
          $env:VCPKG_ROOT = $env:VCPKG_INSTALLATION_ROOT
          cmake --preset msvc -DTIDEPOOL_BENCHMARKS=ON
      - name: Build
        run: cmake --build --preset msvc --parallel --target ALL_BUILD thread_per_request asio_pool_server
      - name: Unit tests
        run: ctest --preset msvc --no-tests=error
      - name: Gather the programs
        run: |
          New-Item -ItemType Directory programs
          $programs = 'tidepool.exe', 'tidepool_msi.dll', 'thread_per_request.exe', 'asio_pool_server.exe'
          Get-ChildItem build/msvc -Recurse -Include $programs | Copy-Item -Destination programs
          & "$env:VCPKG_INSTALLATION_ROOT/vcpkg" list --x-install-root=build/msvc/vcpkg_installed > programs/libraries.txt
      - uses: actions/upload-artifact@v4
        with:
          name: programs
          path: programs
          if-no-files-found: error

  # wixl runs on Linux, so the MSVC build is packed there.
  package:
    needs: build
    runs-on: ubuntu-24.04
    container: debian:12
    env:
      WINDOWS_LIBRARIES: libraries.txt
    steps:
      - name: Install the packers, and the libraries' licence notices
        run: >-
          apt-get update && apt-get install -y --no-install-recommends ca-certificates msitools wixl zip
          libasio-dev libcli11-dev libfmt-dev libspdlog-dev libsqlite3-dev libssl-dev
          nlohmann-json3-dev node-llhttp mingw-w64-common
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: programs
      - run: installer/package msi zip
        env:
          WINDOWS_EXE: tidepool.exe
          OUT: packages
      - name: Pack a second MSI to upgrade to
        run: installer/package msi
        env:
          WINDOWS_EXE: tidepool.exe
          OUT: packages/upgrade
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: packages
          if-no-files-found: error

  lifecycle:
    needs: package
    runs-on: windows-2022
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - run: ./.github/lifecycle.ps1 -Msi tidepool.msi -Upgrade upgrade/tidepool.msi
        shell: powershell
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: lifecycle-logs
          path: msiexec.log

  benchmarks:
    needs: build
    runs-on: windows-2022
    timeout-minutes: 75
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: programs
          path: programs
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install matplotlib psutil
      - run: >-
          python tests/bench/pool_sizes.py --tidepool programs/tidepool.exe
          --thread-per-request programs/thread_per_request.exe --out pool-sizes
      - uses: actions/upload-artifact@v4
        with:
          name: pool-sizes
          path: pool-sizes
      - run: >-
          python tests/bench/speed.py --tidepool programs/tidepool.exe
          --asio-pool-server programs/asio_pool_server.exe

  release:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: lifecycle
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - run: gh release create "$GITHUB_REF_NAME" --generate-notes tidepool.msi tidepool.zip
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
