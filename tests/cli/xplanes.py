"""Profiles in the form that XProf's source gives for a real TPU, with made-up times."""

HBM, VMEM = 1, 3
NAMES = ["hlo_category", "flops", "bytes_accessed", "memory_access_breakdown", "device_type_string"]


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """Each field is its number and its value. As in proto3, a zero is left out."""
    parts = []
    for number, value in fields:
        if not isinstance(value, int):
            data = value.encode() if isinstance(value, str) else value
            parts.append(varint(number << 3 | 2) + varint(len(data)) + data)
        elif value:
            parts.append(varint(number << 3) + varint(value))
    return b"".join(parts)


class Plane:
    def __init__(self, device="TPU v5 Lite", name="/device:TPU:0"):
        self.name, self.device, self.now_ps = name, device, 0
        self.names, self.kinds = [*NAMES], []
        self.lines = {"XLA Modules": [], "XLA Ops": [], "Async XLA Ops": []}

    def kind(self, text, category, flops=0, hbm_bytes=0, vmem_bytes=0):
        """Its category is a reference to the name of a stat, and its counts are signed."""
        self.names.append(category)
        spaces = (HBM, hbm_bytes), (VMEM, vmem_bytes)
        breakdown = message(*((1, message((1, 1), (2, space), (3, n))) for space, n in spaces))
        values = (7, len(self.names) - 1), (4, flops), (4, hbm_bytes + vmem_bytes), (6, breakdown)
        stats = [(5, message((1, index), value)) for index, value in enumerate(values)]
        self.kinds.append(message((1, len(self.kinds)), (2, text), *stats))
        return len(self.kinds) - 1

    def run(self, kind, seconds, line="XLA Ops"):
        time_ps = round(seconds * 1e12)
        self.lines[line].append((4, message((1, kind), (2, self.now_ps), (3, time_ps))))
        self.now_ps += time_ps * (line == "XLA Ops")

    def run_async(self, start, seconds, wait_s):
        self.run(start, seconds, "Async XLA Ops")
        self.now_ps += round(seconds * 1e12) - round(wait_s * 1e12)
        self.run(self.kind("%done = bf16[8] all-gather-done(%start)", "all-gather"), wait_s)

    def packed(self):
        lines = [message((2, name), (3, 10**18), *events) for name, events in self.lines.items()]
        names = [message((1, i), (2, name)) for i, name in enumerate(self.names)]
        return message(
            (2, self.name),
            *((3, line) for line in lines),
            *((4, message((1, i), (2, kind))) for i, kind in enumerate(self.kinds)),
            *((5, message((1, i), (2, name))) for i, name in enumerate(names)),
            (6, message((1, NAMES.index("device_type_string")), (5, self.device))),
        )


def space(*planes):
    return message((1, message((2, "/host:CPU"))), *((1, plane.packed()) for plane in planes))
