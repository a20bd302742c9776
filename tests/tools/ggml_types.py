"""Encodes and decodes ggml's storage types with its own C code."""
import ctypes
from ctypes import c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np

PLAIN = {"F32": "<f4", "F64": "<f8", "I8": "i1", "I16": "<i2", "I32": "<i4", "I64": "<i8"}
# Working types for activations, which ggml_quantize_chunk and the traits do not fully cover.
ROW_ENCODERS = {"Q8_1": "quantize_row_q8_1_ref", "Q8_K": "quantize_row_q8_K_ref"}
Q8_1_BLOCK = np.dtype([("d", "<f2"), ("s", "<f2"), ("codes", "i1", 32)])

RowFunction = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_int64)


class Traits(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("block_values", c_int64), ("interleave", c_int64), ("block_bytes", c_size_t),
                ("is_quantized", c_bool), ("to_float", RowFunction), ("from_float", RowFunction)]


def load_library(path: Path) -> ctypes.CDLL:
    library = ctypes.CDLL(str(path))
    library.ggml_get_type_traits.restype = ctypes.POINTER(Traits)
    library.ggml_quantize_chunk.argtypes = [c_int, c_void_p, c_void_p, c_int64, c_int64, c_int64, c_void_p]
    return library


class StorageType:
    def __init__(self, library: ctypes.CDLL, name: str, number: int) -> None:
        self.library, self.name, self.number = library, name, number
        self.traits = library.ggml_get_type_traits(number).contents
        if self.traits.name.decode().upper() != name:
            raise ValueError(f"this ggml lacks {name}")

    def encode(self, values: np.ndarray, importance: np.ndarray) -> np.ndarray:
        """The bytes of each row of a float32 matrix."""
        if self.name in PLAIN:
            return values.astype(PLAIN[self.name]).view(np.uint8)
        rows, columns = values.shape
        out = np.zeros((rows, columns // self.traits.block_values * self.traits.block_bytes), np.uint8)
        if self.name in ROW_ENCODERS:
            RowFunction((ROW_ENCODERS[self.name], self.library))(values.ctypes.data, out.ctypes.data, values.size)
        else:
            needed = self.library.ggml_quantize_requires_imatrix(self.number) & 0xFF or self.name == "IQ1_M"
            self.library.ggml_quantize_chunk(self.number, values.ctypes.data, out.ctypes.data, 0, rows, columns,
                                             importance.ctypes.data if needed else None)
        return out

    def decode(self, data: np.ndarray) -> np.ndarray:
        if self.name in PLAIN:
            return data.view(PLAIN[self.name]).astype(np.float32)
        if self.name == "Q8_1":  # ggml has no decoder for it
            blocks = data.view(Q8_1_BLOCK)
            with np.errstate(invalid="ignore"):
                return (blocks["d"].astype(np.float32)[..., None] * blocks["codes"]).reshape(len(data), -1)
        out = np.empty((len(data), data.shape[1] // self.traits.block_bytes * self.traits.block_values), np.float32)
        to_float = RowFunction(("dequantize_row_q8_K", self.library)) if self.name == "Q8_K" else self.traits.to_float
        to_float(data.ctypes.data, out.ctypes.data, out.size)
        return out
