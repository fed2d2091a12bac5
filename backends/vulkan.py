"""torchvulkan, an eager Vulkan device. Without a GPU it runs on Mesa's lavapipe."""

import os
from types import MappingProxyType

from opinfo import Backend, Unavailable


class Vulkan(Backend):
    name = "vulkan"
    device = "vulkan"
    by_default = True
    # As Vulkan's specification allows. It gives the bound between -pi and pi, and none beyond.
    flushes_subnormals = True
    absolute_errors = MappingProxyType(dict.fromkeys(["sin", "cos", "_foreach_sin", "_foreach_cos"], 2**-11))
    # Compiling one shader for the first time can take half a minute.
    timeout = 180
    script = 'import os\nos.environ["TORCHVULKAN_STRICT"] = "1"\nimport torchvulkan'

    def setup(self) -> None:
        # This refuses operators that have no kernel. Other fallbacks only warn, which `fallback_warning` catches.
        os.environ["TORCHVULKAN_STRICT"] = "1"
        try:
            import torchvulkan
        except (ImportError, RuntimeError) as error:
            raise Unavailable(f"{error}; `pip install torchvulkan`, whose 0.2.1 is built for torch 2.13") from error
        if not torchvulkan.is_available():
            raise Unavailable("no Vulkan driver was found; on Debian, install mesa-vulkan-drivers and libvulkan1")

    def describe(self) -> dict[str, str]:
        import torchvulkan

        properties = torchvulkan.get_device_properties()
        return {"device": properties.name, "driver": properties.driver_version, "torchvulkan": torchvulkan.__version__}
