def unpack(storage, primitives):
    return [{} for _ in primitives]
