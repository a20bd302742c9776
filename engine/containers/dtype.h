#pragma once

#include <cstdint>
#include <string_view>

namespace ql {

enum class DType : uint8_t {
    Bool,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F8E4M3,
    F8E4M3Fnuz,
    F8E5M2,
    F8E5M2Fnuz,
    F8E8M0,
    F16,
    BF16,
    F32,
    F64
};

struct DTypeInfo {
    DType type;
    std::string_view name; ///< as safetensors spells it
    std::string_view torchName;
    int bytes;
    bool isFloat;
};

const DTypeInfo& describe(DType type);
/// 0 for a type that is no float.
int mantissaBitsOf(DType type);
/// By either spelling. Null for a name that is not a plain type of whole bytes.
const DTypeInfo* findDType(std::string_view name);

} // namespace ql
