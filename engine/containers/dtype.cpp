#include "engine/containers/dtype.h"

#include <algorithm>
#include <array>

namespace ql {
namespace {

constexpr auto kTypes = std::to_array<DTypeInfo>({
    {DType::Bool, "BOOL", "torch.bool", 1, false},
    {DType::U8, "U8", "torch.uint8", 1, false},
    {DType::I8, "I8", "torch.int8", 1, false},
    {DType::U16, "U16", "torch.uint16", 2, false},
    {DType::I16, "I16", "torch.int16", 2, false},
    {DType::U32, "U32", "torch.uint32", 4, false},
    {DType::I32, "I32", "torch.int32", 4, false},
    {DType::U64, "U64", "torch.uint64", 8, false},
    {DType::I64, "I64", "torch.int64", 8, false},
    {DType::F8E4M3, "F8_E4M3", "torch.float8_e4m3fn", 1, true},
    {DType::F8E4M3Fnuz, "F8_E4M3FNUZ", "torch.float8_e4m3fnuz", 1, true},
    {DType::F8E5M2, "F8_E5M2", "torch.float8_e5m2", 1, true},
    {DType::F8E5M2Fnuz, "F8_E5M2FNUZ", "torch.float8_e5m2fnuz", 1, true},
    {DType::F8E8M0, "F8_E8M0", "torch.float8_e8m0fnu", 1, true},
    {DType::F16, "F16", "torch.float16", 2, true},
    {DType::BF16, "BF16", "torch.bfloat16", 2, true},
    {DType::F32, "F32", "torch.float32", 4, true},
    {DType::F64, "F64", "torch.float64", 8, true},
});
static_assert(std::ranges::is_sorted(kTypes, {}, &DTypeInfo::type) &&
                  kTypes.size() == static_cast<size_t>(kTypes.back().type) + 1,
              "describe() indexes this table by type");

} // namespace

const DTypeInfo& describe(DType type) {
    return kTypes[static_cast<size_t>(type)];
}

int mantissaBitsOf(DType type) {
    switch (type) {
    case DType::F8E5M2:
    case DType::F8E5M2Fnuz: return 2;
    case DType::F8E4M3:
    case DType::F8E4M3Fnuz: return 3;
    case DType::BF16: return 7;
    case DType::F16: return 10;
    case DType::F32: return 23;
    case DType::F64: return 52;
    default: return 0;
    }
}

const DTypeInfo* findDType(std::string_view name) {
    const auto* found =
        std::ranges::find(kTypes, name, name.starts_with("torch.") ? &DTypeInfo::torchName : &DTypeInfo::name);
    return found == kTypes.end() ? nullptr : found;
}

} // namespace ql
