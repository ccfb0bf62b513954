"""How a cell of results.json differs from one of data/operator-matrix.yaml."""

OBSERVED_KEYS = ("gpu_devices", "nvml_library", "nvidia_smi", "gpus_listed")


def facts(pods):
    return {
        (pod["ask"], pod["runtime_class"]): [pod[key] for key in OBSERVED_KEYS]
        if pod["started"]
        else "did not start"
        for pod in pods
    }


def differences(cell, recorded):
    ours, theirs = facts(cell["pods"]), facts(recorded["pods"])
    found = [
        f"{probe}: {ours.get(probe)}, recorded {theirs.get(probe)}"
        for probe in sorted(ours | theirs)
        if ours.get(probe) != theirs.get(probe)
    ]
    if found:
        return found
    errors = {(pod["ask"], pod["runtime_class"]): pod["error"] for pod in cell["pods"]}
    for pod in recorded["pods"]:
        error = errors[pod["ask"], pod["runtime_class"]]
        if not pod["started"] and pod["error"].partition("<uuid>")[0] not in error:
            found.append(f"{error!r}, recorded {pod['error']!r}")
    stack = cell["stack"]
    settings = {
        "default_runtime": set(stack["default_runtime"].values()),
        "effective_device_list_strategy": {
            stack["env"]["devicePlugin"].get("DEVICE_LIST_STRATEGY")
        },
    }
    return found + [
        f"{name}: {value}, recorded {recorded[name]}"
        for name, value in settings.items()
        if name in recorded and value != {recorded[name]}
    ]
