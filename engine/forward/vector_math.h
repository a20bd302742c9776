#pragma once

#include "engine/matrix/matrix.h"

#include <span>

// SIMD arithmetic on runs of floats, of any length. The first span gives the length, and `out` may be one of the
// inputs. A NaN in an input always reaches the output.
namespace ql {

using Floats = std::span<const float>;

enum class Nonlinearity : uint8_t { Silu, Gelu, GeluTanh, Relu, Sigmoid };

float sumOf(Floats x);
float dotOf(Floats x, const float* y);
float maxOf(Floats x);
/// Where `value` first stands; 0 if nowhere.
size_t placeOf(Floats x, float value);

/// out = (x + shift) × scale
void shiftAndScale(Floats x, float shift, float scale, float* out);
/// out = x × y
void multiplyEach(Floats x, const float* y, float* out);
/// out = x + y × scale
void addScaled(Floats x, const float* y, float scale, float* out);
/// out += x × scale
inline void addTo(Floats x, float scale, float* out) {
    addScaled({out, x.size()}, x.data(), scale, out);
}
/// out += x × y
void addProducts(Floats x, const float* y, float* out);

/// out = e^(x - shift). Returns their sum.
float exponentiate(Floats x, float shift, float* out);
/// out = cap × tanh(x / cap)
void softCap(Floats x, float cap, float* out);
/// out = f(x), times `gated` if that is not null.
void activate(Nonlinearity f, Floats x, const float* gated, float* out);
/// gpt-oss's SwiGLU: out = g × sigmoid(alpha × g) × (u + 1), where g is the gate cut off at `limit` from above, and u
/// is `up` cut off on both sides.
void clampedSwiglu(Floats gate, const float* up, float alpha, float limit, float* out);

/// Turns `gradient` from that of softCap()'s result, which is `capped`, into that of its argument.
void softCapBack(Floats capped, float cap, float* gradient);

/// The arguments of activate() or clampedSwiglu(), the gradient of the result, and the gradients to add to.
struct GatedBackflow {
    Floats x;
    const float* gated = nullptr;
    const float* ofOut = nullptr;
    float* ofX = nullptr;
    float* ofGated = nullptr;
};
void activateBack(Nonlinearity f, const GatedBackflow& flow);
void clampedSwigluBack(const GatedBackflow& flow, float alpha, float limit);

/// Turns each point (x[i], x[i + n]) by an angle, where n is the number of cosines.
void rotateHalves(Floats cosines, const float* sines, float* x);

/// Σ e^(x - shift) × (x - y)
float weighDifferences(Floats x, const float* y, float shift);

/// One token's step of the gated delta rule, for one head. `state` is [key size, value size].
/// state = decay × state; state += strength × key ⊗ (value - keyᵀ state); out = queryᵀ state.
struct DeltaStep {
    Floats key;
    const float* query = nullptr;
    Floats value;
    float decay = 1;
    float strength = 1;
};
void applyDeltaStep(const DeltaStep& step, Tile state, float* out);

} // namespace ql
