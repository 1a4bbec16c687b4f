"""Makes large recordings from the real ones in tests/data, for what the generator cannot imitate."""
import pathlib, struct, subprocess

DATA = pathlib.Path(__file__).resolve().parents[1] / "data"
SAMPLE, FIRST_USER_TYPE, FINISHED_ROUND, COMPRESSED = 9, 64, 68, 81
IP, TID, ID, CPU, STREAM_ID, IDENTIFIER = 1, 2, 1 << 6, 1 << 7, 1 << 9, 1 << 16
HEADER_COMPRESSED, ZSTD = 27, 1
DATA_AT, FEATURES_AT, HEADER_BYTES, SAMPLE_TYPE_AT = 40, 72, 104, 24
PIECE_BYTES, GAP_NS = 32768, 10000


def unpack(path):
    return subprocess.check_output(["zstd", "-dc", path])


def unpack_symfs(root):
    for packed in (DATA / "symfs").rglob("*.zst"):
        plain = root / packed.relative_to(DATA / "symfs").with_suffix("")
        plain.parent.mkdir(parents=True, exist_ok=True)
        plain.write_bytes(unpack(packed))


def records_of(whole):
    """The type, offset and length of each record."""
    at, size = struct.unpack_from("<QQ", whole, DATA_AT)
    end = at + size
    while at < end:
        kind, _, length = struct.unpack_from("<IHH", whole, at)
        yield kind, at, length
        at += length


def repeat_records(whole, wanted_bytes):
    """The data, and then what the kernel wrote of it again and again, each time later."""
    sample_type, = struct.unpack_from("<Q", whole, struct.unpack_from("<Q", whole, 24)[0] + SAMPLE_TYPE_AT)
    in_sample = 8 + 8 * bin(sample_type & (IDENTIFIER | IP | TID)).count("1")
    from_end = 8 + 8 * bin(sample_type & (ID | STREAM_ID | CPU | IDENTIFIER)).count("1")
    start, size = struct.unpack_from("<QQ", whole, DATA_AT)
    data, turn, stamps = bytearray(whole[start:start + size]), bytearray(), []
    for kind, at, length in records_of(whole):
        time_at = in_sample if kind == SAMPLE else length - from_end
        time_ns = kind < FIRST_USER_TYPE and struct.unpack_from("<Q", whole, at + time_at)[0]
        if time_ns:
            stamps.append((len(turn) + time_at, time_ns))
        if time_ns or kind == FINISHED_ROUND:
            turn += whole[at:at + length]
    span_ns = max(t for _, t in stamps) - min(t for _, t in stamps) + GAP_NS
    for count in range(1, wanted_bytes // len(turn)):
        for at, time_ns in stamps:
            struct.pack_into("<Q", turn, at, time_ns + count * span_ns)
        data += turn
    return data


def compress_records(data):
    """As perf record -z does: one zstd stream, in records."""
    stream = subprocess.check_output(["zstd", "-1", "-c"], input=data)
    pieces = (stream[at:at + PIECE_BYTES] for at in range(0, len(stream), PIECE_BYTES))
    return b"".join(struct.pack("<IHH", COMPRESSED, 0, 8 + len(piece)) + piece for piece in pieces)


def enlarge(path, name, megabytes, compressed):
    whole = unpack(DATA / f"{name}.data.zst")
    start, size = struct.unpack_from("<QQ", whole, DATA_AT)
    bits = int.from_bytes(whole[FEATURES_AT:HEADER_BYTES], "little")
    places = struct.iter_unpack("<QQ", whole[start + size:][:16 * bin(bits).count("1")])
    features = {bit: whole[at:at + length] for bit, (at, length) in zip((b for b in range(256) if bits >> b & 1), places)}
    data = repeat_records(whole, megabytes * 1000000)
    if compressed:
        data = compress_records(data)
        features[HEADER_COMPRESSED] = struct.pack("<5I", 0, ZSTD, 1, 1, 1 << 24)
    head = bytearray(whole[:start])
    struct.pack_into("<Q", head, DATA_AT + 8, len(data))
    head[FEATURES_AT:HEADER_BYTES] = sum(1 << bit for bit in features).to_bytes(32, "little")
    sections = [features[bit] for bit in sorted(features)]
    with path.open("wb") as out:
        out.writelines([head, data])
        at = out.tell() + 16 * len(sections)
        for section in sections:
            out.write(struct.pack("<QQ", at, len(section)))
            at += len(section)
        out.writelines(sections)
