---
# The emulated GPU's installer for this node. Empty where the GPU and its driver are real.
driver_installer: ""
driver_installer_arguments: []
