// 8-bit floats, for SIMD sources. Include it once per instruction set, after hwy/foreach_target.h.
#if defined(QL_SMALL_FLOATS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef QL_SMALL_FLOATS_INL_H
#undef QL_SMALL_FLOATS_INL_H
#else
#define QL_SMALL_FLOATS_INL_H
#endif

#include "engine/core/simd-inl.h"
#include "engine/formats/parts/small_floats.h"

#include <cmath>

HWY_BEFORE_NAMESPACE();
namespace ql::HWY_NAMESPACE {

/// Turns a byte in each lane into its value. No step multiplies a subnormal, which is slow on many processors.
class Float8Values {
public:
    explicit Float8Values(DType type)
        : m_type(Float8::of(type)), m_leastNormal(m_type.isSigned ? std::ldexp(1.0F, 1 - m_type.bias) : 0) {}

    HWY_INLINE Vector<float> operator()(Vector<int32_t> code) const {
        const Lanes<float> d;
        const Lanes<int32_t> dInt;
        const auto magnitude = hn::And(code, hn::Set(dInt, m_type.isSigned ? 0x7F : 0xFF));
        const auto asNormal = hn::BitCast(d, hn::Add(hn::ShiftLeftSame(magnitude, 23 - m_type.mantissaBits),
                                                     hn::Set(dInt, (127 - m_type.bias) << 23)));
        // The second is the smaller just where the exponent is 0, and there it is the subnormal's value.
        auto value = hn::Min(asNormal, hn::MulSub(asNormal, hn::Set(d, 2), hn::Set(d, m_leastNormal)));
        const auto isHigh = hn::Gt(magnitude, hn::Set(dInt, m_type.largest));
        const auto isOdd = hn::Eq(code, hn::Set(dInt, m_type.oddCode));
        if (HWY_UNLIKELY(!hn::AllFalse(dInt, hn::Or(isHigh, isOdd)))) {
            const auto isInfinite = hn::Eq(magnitude, hn::Set(dInt, m_type.infinity));
            value = hn::IfThenElse(hn::RebindMask(d, isHigh), hn::Set(d, NAN), value);
            value = hn::IfThenElse(hn::RebindMask(d, isInfinite), hn::Set(d, INFINITY), value);
            value = hn::IfThenElse(hn::RebindMask(d, isOdd), hn::Set(d, m_type.isSigned ? NAN : 0x1p-127F), value);
        }
        return hn::Or(value, hn::BitCast(d, hn::ShiftLeft<24>(hn::Xor(code, magnitude))));
    }

private:
    Float8 m_type;
    float m_leastNormal;
};

} // namespace ql::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
