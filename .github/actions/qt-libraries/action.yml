name: Qt's system libraries
description: Installs what the window needs on Ubuntu, and a virtual screen.
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        sudo apt-get update
        python -c 'import runpy; needs = runpy.run_path("perceptron_lab/gui/base/system_libraries.py")
        print(*needs["find_missing_packages"](*needs["PLATFORMS"]))' |
          xargs sudo apt-get install --yes xvfb xauth
