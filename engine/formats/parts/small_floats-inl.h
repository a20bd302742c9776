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
        : m_type(Float8::of(type)), m_step(std::ldexp(1.0F, 1 - m_type.bias - m_type.mantissaBits)) {}

    HWY_INLINE Vector<float> operator()(Vector<int32_t> code) const {
        const Lanes<float> d;
        const Lanes<int32_t> dInt;
        const auto magnitude = hn::And(code, hn::Set(dInt, m_type.isSigned ? 0x7F : 0xFF));
        auto bits =
            hn::Add(hn::ShiftLeftSame(magnitude, 23 - m_type.mantissaBits), hn::Set(dInt, (127 - m_type.bias) << 23));
        // The lowest E8M0 is 2^-127, not 0.
        const auto small = m_type.isSigned ? hn::BitCast(dInt, hn::Mul(hn::ConvertTo(d, magnitude), hn::Set(d, m_step)))
                                           : hn::Set(dInt, 0x00400000);
        bits = hn::IfThenElse(hn::Lt(magnitude, hn::Set(dInt, 1 << m_type.mantissaBits)), small, bits);
        const auto isNan =
            hn::Or(hn::Gt(magnitude, hn::Set(dInt, m_type.largest)), hn::Eq(code, hn::Set(dInt, m_type.lowNan)));
        bits = hn::IfThenElse(isNan, hn::Set(dInt, 0x7FC00000), bits);
        bits = hn::IfThenElse(hn::Eq(magnitude, hn::Set(dInt, m_type.infinity)), hn::Set(dInt, 0x7F800000), bits);
        return hn::BitCast(d, hn::Or(bits, hn::ShiftLeft<24>(hn::Xor(code, magnitude))));
    }

private:
    Float8 m_type;
    float m_step; ///< between subnormals
};

} // namespace ql::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
