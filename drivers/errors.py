class DeviceError(Exception):
    """A device cannot be used just now. The message gives the cause and then the next step."""
