#include "engine/forward/vector_math.h"

#include <cmath>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/forward/vector_math.cpp"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

#include <hwy/contrib/algo/find-inl.h>
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace ql::HWY_NAMESPACE {

using OneLane = hn::CappedTag<float, 1>;

/// Calls `visit(d, index)` with whole vectors as far as they go, and then lane by lane.
template <class Visit>
HWY_INLINE void forLanes(size_t count, const Visit& visit) {
    const Lanes<float> d;
    size_t i = 0;
    for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d))
        visit(d, i);
    for (; i < count; ++i)
        visit(OneLane(), i);
}

/// out[i] = valueAt(d, i)
template <class ValueAt>
HWY_INLINE void fill(size_t count, float* out, const ValueAt& valueAt) {
    forLanes(count, [&](auto d, size_t i) HWY_ATTR { hn::StoreU(valueAt(d, i), d, out + i); });
}

/// Σ valueAt(d, i)
template <class ValueAt>
HWY_INLINE float total(size_t count, const ValueAt& valueAt) {
    auto ofVectors = hn::Zero(Lanes<float>());
    float ofRest = 0;
    forLanes(count, [&](auto d, size_t i) HWY_ATTR {
        if constexpr (std::is_same_v<decltype(d), OneLane>)
            ofRest += hn::GetLane(valueAt(d, i));
        else
            ofVectors = hn::Add(ofVectors, valueAt(d, i));
    });
    return sumOfLanes(Lanes<float>(), ofVectors) + ofRest;
}

/// Highway's e^x turns NaN into 0, which would hide a broken weight. Its arguments are bounded here because results
/// near the ends of float's range would make the products after it slow or infinite.
template <class D>
HWY_INLINE hn::Vec<D> power(D d, hn::Vec<D> x) {
    constexpr float kBound = 60;
    const auto bounded = hn::Min(hn::Max(x, hn::Set(d, -kBound)), hn::Set(d, kBound));
    return hn::IfThenElse(hn::IsNaN(x), x, hn::Exp(d, bounded));
}

template <class D>
HWY_INLINE hn::Vec<D> sigmoid(D d, hn::Vec<D> x) {
    const auto one = hn::Set(d, 1);
    return hn::Div(one, hn::Add(one, power(d, hn::Neg(x))));
}

/// The share of a standard normal distribution below x, to within 1e-7: Abramowitz and Stegun, formula 7.1.26.
template <class D>
HWY_INLINE hn::Vec<D> normalCdf(D d, hn::Vec<D> x) {
    const auto one = hn::Set(d, 1);
    const auto z = hn::Mul(hn::Abs(x), hn::Set(d, 1 / std::numbers::sqrt2_v<float>));
    const auto t = hn::Div(one, hn::MulAdd(z, hn::Set(d, 0.3275911F), one));
    auto series = hn::Zero(d);
    QL_UNROLL
    for (const float coefficient : {1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F})
        series = hn::Mul(hn::Add(series, hn::Set(d, coefficient)), t);
    const auto tail = hn::Mul(hn::Mul(series, hn::Set(d, 0.5F)), power(d, hn::Neg(hn::Mul(z, z))));
    return hn::IfThenElse(hn::Lt(x, hn::Zero(d)), tail, hn::Sub(one, tail));
}

// GELU's approximation is x × (1 + tanh(y)) / 2, or x × sigmoid(2y), where 2y is kGeluSlope × (x + kGeluCubic × x³).
constexpr float kGeluSlope = 1.5957691216F;
constexpr float kGeluCubic = 0.044715F;

template <class D>
HWY_INLINE hn::Vec<D> geluArgument(D d, hn::Vec<D> x) {
    return hn::Mul(hn::MulAdd(hn::Mul(x, hn::Mul(x, x)), hn::Set(d, kGeluCubic), x), hn::Set(d, kGeluSlope));
}

template <class D>
HWY_INLINE hn::Vec<D> applied(Nonlinearity f, D d, hn::Vec<D> x) {
    switch (f) {
    case Nonlinearity::Silu: return hn::Mul(x, sigmoid(d, x));
    case Nonlinearity::Gelu: return hn::Mul(x, normalCdf(d, x));
    case Nonlinearity::GeluTanh: return hn::Mul(x, sigmoid(d, geluArgument(d, x)));
    case Nonlinearity::Relu: return hn::IfThenZeroElse(hn::Lt(x, hn::Zero(d)), x);
    case Nonlinearity::Sigmoid: break;
    }
    return sigmoid(d, x);
}

/// The slope of x × sigmoid(y), where y has the slope `ofY`.
template <class D>
HWY_INLINE hn::Vec<D> slopeOfSwish(D d, hn::Vec<D> x, hn::Vec<D> y, hn::Vec<D> ofY) {
    const auto share = sigmoid(d, y);
    return hn::MulAdd(hn::NegMulAdd(share, share, share), hn::Mul(x, ofY), share);
}

template <class D>
HWY_INLINE hn::Vec<D> slopeOf(Nonlinearity f, D d, hn::Vec<D> x) {
    const auto one = hn::Set(d, 1);
    const auto square = hn::Mul(x, x);
    switch (f) {
    case Nonlinearity::Silu: return slopeOfSwish(d, x, x, one);
    case Nonlinearity::Gelu: {
        const auto peak = hn::Set(d, std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>);
        const auto density = hn::Mul(peak, power(d, hn::Mul(square, hn::Set(d, -0.5F))));
        return hn::MulAdd(x, density, normalCdf(d, x));
    }
    case Nonlinearity::GeluTanh: {
        const auto ofArgument = hn::MulAdd(square, hn::Set(d, 3 * kGeluCubic * kGeluSlope), hn::Set(d, kGeluSlope));
        return slopeOfSwish(d, x, geluArgument(d, x), ofArgument);
    }
    case Nonlinearity::Relu: return hn::IfThenElseZero(hn::Gt(x, hn::Zero(d)), one);
    case Nonlinearity::Sigmoid: break;
    }
    const auto share = sigmoid(d, x);
    return hn::NegMulAdd(share, share, share);
}

/// out += a × b
template <class D>
HWY_INLINE void accumulate(D d, hn::Vec<D> a, hn::Vec<D> b, float* out) {
    hn::StoreU(hn::MulAdd(a, b, hn::LoadU(d, out)), d, out);
}

/// min(x, limit), but NaN stays NaN.
template <class V>
HWY_INLINE V atMost(V x, V limit) {
    return hn::IfThenElse(hn::Gt(x, limit), limit, x);
}

/// The same on both sides.
template <class V>
HWY_INLINE V within(V x, V limit) {
    return hn::Neg(atMost(hn::Neg(atMost(x, limit)), limit));
}

float sumOn(Floats x) {
    return total(x.size(), [&](auto d, size_t i) HWY_ATTR { return hn::LoadU(d, &x[i]); });
}

float dotOn(Floats x, const float* y) {
    return total(x.size(),
                 [&](auto d, size_t i) HWY_ATTR { return hn::Mul(hn::LoadU(d, &x[i]), hn::LoadU(d, y + i)); });
}

float maxOn(Floats x) {
    const Lanes<float> wide;
    auto largest = hn::Set(wide, x.front());
    forLanes(x.size(), [&](auto d, size_t i) HWY_ATTR {
        largest = hn::Max(largest, std::is_same_v<decltype(d), OneLane> ? hn::Set(wide, x[i]) : hn::LoadU(wide, &x[i]));
    });
    return maxOfLanes(wide, largest);
}

size_t placeOn(Floats x, float value) {
    return hn::Find(Lanes<float>(), value, x.data(), x.size()) % x.size();
}

void shiftAndScaleOn(Floats x, float shift, float scale, float* out) {
    fill(x.size(), out, [=](auto d, size_t i) HWY_ATTR {
        return hn::Mul(hn::Add(hn::LoadU(d, &x[i]), hn::Set(d, shift)), hn::Set(d, scale));
    });
}

void multiplyEachOn(Floats x, const float* y, float* out) {
    fill(x.size(), out, [=](auto d, size_t i) HWY_ATTR { return hn::Mul(hn::LoadU(d, &x[i]), hn::LoadU(d, y + i)); });
}

void addScaledOn(Floats x, const float* y, float scale, float* out) {
    fill(x.size(), out, [=](auto d, size_t i) HWY_ATTR {
        return hn::MulAdd(hn::LoadU(d, y + i), hn::Set(d, scale), hn::LoadU(d, &x[i]));
    });
}

void addProductsOn(Floats x, const float* y, float* out) {
    fill(x.size(), out, [=](auto d, size_t i) HWY_ATTR {
        return hn::MulAdd(hn::LoadU(d, &x[i]), hn::LoadU(d, y + i), hn::LoadU(d, out + i));
    });
}

float exponentiateOn(Floats x, float shift, float* out) {
    return total(x.size(), [=](auto d, size_t i) HWY_ATTR {
        const auto value = power(d, hn::Sub(hn::LoadU(d, &x[i]), hn::Set(d, shift)));
        hn::StoreU(value, d, out + i);
        return value;
    });
}

void softCapOn(Floats x, float cap, float* out) {
    fill(x.size(), out, [=](auto d, size_t i) HWY_ATTR {
        const auto value = hn::LoadU(d, &x[i]);
        const auto capped = hn::Mul(hn::Tanh(d, hn::Mul(value, hn::Set(d, 1 / cap))), hn::Set(d, cap));
        return hn::IfThenElse(hn::IsNaN(value), value, capped);
    });
}

void activateOn(Nonlinearity f, Floats x, const float* gated, float* out) {
    fill(x.size(), out, [=](auto d, size_t i) HWY_ATTR {
        const auto value = applied(f, d, hn::LoadU(d, &x[i]));
        return gated == nullptr ? value : hn::Mul(value, hn::LoadU(d, gated + i));
    });
}

void clampedSwigluOn(Floats gate, const float* up, float alpha, float limit, float* out) {
    fill(gate.size(), out, [=](auto d, size_t i) HWY_ATTR {
        const auto bound = hn::Set(d, limit);
        const auto g = atMost(hn::LoadU(d, &gate[i]), bound);
        const auto u = within(hn::LoadU(d, up + i), bound);
        return hn::Mul(hn::Mul(g, sigmoid(d, hn::Mul(g, hn::Set(d, alpha)))), hn::Add(u, hn::Set(d, 1)));
    });
}

void softCapBackOn(Floats capped, float cap, float* gradient) {
    fill(capped.size(), gradient, [=](auto d, size_t i) HWY_ATTR {
        const auto tanh = hn::Mul(hn::LoadU(d, &capped[i]), hn::Set(d, 1 / cap));
        return hn::Mul(hn::LoadU(d, gradient + i), hn::NegMulAdd(tanh, tanh, hn::Set(d, 1)));
    });
}

void activateBackOn(Nonlinearity f, const GatedBackflow& flow) {
    forLanes(flow.x.size(), [=](auto d, size_t i) HWY_ATTR {
        const auto x = hn::LoadU(d, &flow.x[i]);
        auto gradient = hn::LoadU(d, flow.ofOut + i);
        if (flow.gated != nullptr) {
            accumulate(d, gradient, applied(f, d, x), flow.ofGated + i);
            gradient = hn::Mul(gradient, hn::LoadU(d, flow.gated + i));
        }
        accumulate(d, gradient, slopeOf(f, d, x), flow.ofX + i);
    });
}

void clampedSwigluBackOn(const GatedBackflow& flow, float alpha, float limit) {
    forLanes(flow.x.size(), [=](auto d, size_t i) HWY_ATTR {
        const auto bound = hn::Set(d, limit);
        const auto gate = hn::LoadU(d, &flow.x[i]);
        const auto up = hn::LoadU(d, flow.gated + i);
        const auto gradient = hn::LoadU(d, flow.ofOut + i);
        const auto g = atMost(gate, bound);
        const auto argument = hn::Mul(g, hn::Set(d, alpha));
        // What was cut off has no gradient.
        const auto ofGate = hn::IfThenZeroElse(hn::Gt(gate, bound), slopeOfSwish(d, g, argument, hn::Set(d, alpha)));
        const auto ofUp = hn::IfThenZeroElse(hn::Gt(hn::Abs(up), bound), hn::Mul(g, sigmoid(d, argument)));
        accumulate(d, hn::Mul(gradient, hn::Add(within(up, bound), hn::Set(d, 1))), ofGate, flow.ofX + i);
        accumulate(d, gradient, ofUp, flow.ofGated + i);
    });
}

void rotateHalvesOn(Floats cosines, const float* sines, float* x) {
    float* y = x + cosines.size();
    forLanes(cosines.size(), [=](auto d, size_t i) HWY_ATTR {
        const auto cosine = hn::LoadU(d, &cosines[i]);
        const auto sine = hn::LoadU(d, sines + i);
        const auto first = hn::LoadU(d, x + i);
        const auto second = hn::LoadU(d, y + i);
        hn::StoreU(hn::NegMulAdd(second, sine, hn::Mul(first, cosine)), d, x + i);
        hn::StoreU(hn::MulAdd(first, sine, hn::Mul(second, cosine)), d, y + i);
    });
}

float weighDifferencesOn(Floats x, const float* y, float shift) {
    return total(x.size(), [=](auto d, size_t i) HWY_ATTR {
        const auto value = hn::LoadU(d, &x[i]);
        return hn::Mul(power(d, hn::Sub(value, hn::Set(d, shift))), hn::Sub(value, hn::LoadU(d, y + i)));
    });
}

void applyDeltaStepOn(const DeltaStep& step, Tile state, float* out) {
    const auto keySize = std::ssize(step.key);
    const float* key = step.key.data();
    fill(step.value.size(), out, [&](auto d, size_t col) HWY_ATTR {
        const auto decay = hn::Set(d, step.decay);
        auto recalled = hn::Zero(d);
        for (int64_t row = 0; row < keySize; ++row)
            recalled = hn::MulAdd(hn::LoadU(d, state.row(row) + col), hn::Set(d, key[row]), recalled);
        const auto surprise = hn::NegMulAdd(recalled, decay, hn::LoadU(d, &step.value[col]));
        const auto change = hn::Mul(surprise, hn::Set(d, step.strength));
        auto answer = hn::Zero(d);
        for (int64_t row = 0; row < keySize; ++row) {
            const auto kept = hn::Mul(hn::LoadU(d, state.row(row) + col), decay);
            const auto updated = hn::MulAdd(change, hn::Set(d, key[row]), kept);
            hn::StoreU(updated, d, state.row(row) + col);
            answer = hn::MulAdd(updated, hn::Set(d, step.query[row]), answer);
        }
        return answer;
    });
}

} // namespace ql::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ql {

HWY_EXPORT(sumOn);
HWY_EXPORT(dotOn);
HWY_EXPORT(maxOn);
HWY_EXPORT(placeOn);
HWY_EXPORT(shiftAndScaleOn);
HWY_EXPORT(multiplyEachOn);
HWY_EXPORT(addScaledOn);
HWY_EXPORT(addProductsOn);
HWY_EXPORT(exponentiateOn);
HWY_EXPORT(softCapOn);
HWY_EXPORT(activateOn);
HWY_EXPORT(clampedSwigluOn);
HWY_EXPORT(softCapBackOn);
HWY_EXPORT(activateBackOn);
HWY_EXPORT(clampedSwigluBackOn);
HWY_EXPORT(rotateHalvesOn);
HWY_EXPORT(weighDifferencesOn);
HWY_EXPORT(applyDeltaStepOn);

float sumOf(Floats x) {
    return HWY_DYNAMIC_DISPATCH(sumOn)(x);
}

float dotOf(Floats x, const float* y) {
    return HWY_DYNAMIC_DISPATCH(dotOn)(x, y);
}

float maxOf(Floats x) {
    return HWY_DYNAMIC_DISPATCH(maxOn)(x);
}

size_t placeOf(Floats x, float value) {
    return HWY_DYNAMIC_DISPATCH(placeOn)(x, value);
}

void shiftAndScale(Floats x, float shift, float scale, float* out) {
    HWY_DYNAMIC_DISPATCH(shiftAndScaleOn)(x, shift, scale, out);
}

void multiplyEach(Floats x, const float* y, float* out) {
    HWY_DYNAMIC_DISPATCH(multiplyEachOn)(x, y, out);
}

void addScaled(Floats x, const float* y, float scale, float* out) {
    HWY_DYNAMIC_DISPATCH(addScaledOn)(x, y, scale, out);
}

void addProducts(Floats x, const float* y, float* out) {
    HWY_DYNAMIC_DISPATCH(addProductsOn)(x, y, out);
}

float exponentiate(Floats x, float shift, float* out) {
    return HWY_DYNAMIC_DISPATCH(exponentiateOn)(x, shift, out);
}

void softCap(Floats x, float cap, float* out) {
    HWY_DYNAMIC_DISPATCH(softCapOn)(x, cap, out);
}

void activate(Nonlinearity f, Floats x, const float* gated, float* out) {
    HWY_DYNAMIC_DISPATCH(activateOn)(f, x, gated, out);
}

void clampedSwiglu(Floats gate, const float* up, float alpha, float limit, float* out) {
    HWY_DYNAMIC_DISPATCH(clampedSwigluOn)(gate, up, alpha, limit, out);
}

void softCapBack(Floats capped, float cap, float* gradient) {
    HWY_DYNAMIC_DISPATCH(softCapBackOn)(capped, cap, gradient);
}

void activateBack(Nonlinearity f, const GatedBackflow& flow) {
    HWY_DYNAMIC_DISPATCH(activateBackOn)(f, flow);
}

void clampedSwigluBack(const GatedBackflow& flow, float alpha, float limit) {
    HWY_DYNAMIC_DISPATCH(clampedSwigluBackOn)(flow, alpha, limit);
}

void rotateHalves(Floats cosines, const float* sines, float* x) {
    HWY_DYNAMIC_DISPATCH(rotateHalvesOn)(cosines, sines, x);
}

float weighDifferences(Floats x, const float* y, float shift) {
    return HWY_DYNAMIC_DISPATCH(weighDifferencesOn)(x, y, shift);
}

void applyDeltaStep(const DeltaStep& step, Tile state, float* out) {
    HWY_DYNAMIC_DISPATCH(applyDeltaStepOn)(step, state, out);
}

} // namespace ql
#endif
