// Loading IEEE halves, for SIMD sources. Include it once per instruction set, after hwy/foreach_target.h.
#if defined(QL_HALF_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef QL_HALF_INL_H
#undef QL_HALF_INL_H
#else
#define QL_HALF_INL_H
#endif

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ql::HWY_NAMESPACE {

template <class D>
HWY_INLINE hn::Vec<D> loadHalves(D d, const void* bytes) {
    const auto value = hn::PromoteTo(d, loadBytes(hn::Rebind<hwy::float16_t, D>(), bytes));
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    return value;
#else
    // Without a hardware conversion, Highway turns infinity and NaN into finite numbers from 65536 up.
    const auto fullExponent = hn::BitCast(d, hn::Set(hn::RebindToUnsigned<D>(), 0x7F800000));
    return hn::IfThenElse(hn::Ge(hn::Abs(value), hn::Set(d, 65536.0F)), hn::Or(value, fullExponent), value);
#endif
}

HWY_INLINE float halfAt(const void* bytes) {
    return hn::GetLane(loadHalves(hn::FixedTag<float, 1>(), bytes));
}

} // namespace ql::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
