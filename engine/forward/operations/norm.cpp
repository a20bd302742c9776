#include "engine/forward/operations/norm.h"

#include <cmath>

namespace ql {
namespace {

class Norm final : public Operation {
public:
    explicit Norm(NormSettings settings) : m_settings(std::move(settings)) {}

    void forward(InputActivations in, const Activations& out, Pass& pass) const override {
        std::vector<float> weight = m_settings.weight ? m_settings.weight->values(pass.stop) : std::vector<float>();
        shiftAndScale(weight, m_settings.weightOffset, 1, weight.data());
        const std::vector<float> bias = m_settings.bias ? m_settings.bias->values(pass.stop) : std::vector<float>();
        forEachToken(out.tokens(), [&](int64_t token) {
            for (int64_t first = 0; first < out.width(); first += m_settings.groupWidth) {
                float* result = out.at(token, first);
                normalize(in[0]->features(token, first, m_settings.groupWidth), result);
                multiplyEach({result, weight.size()}, weight.data(), result);
                addScaled({result, bias.size()}, bias.data(), 1, result);
            }
        });
    }

    [[nodiscard]] bool worksInPlace() const override { return true; }

private:
    void normalize(Floats x, float* result) const {
        const auto count = static_cast<float>(x.size());
        if (m_settings.centers) {
            shiftAndScale(x, -sumOf(x) / count, 1, result);
            x = {result, x.size()};
        }
        const float meanSquare = dotOf(x, x.data()) / count;
        // Dividing by an infinite length would turn an overflow into zeros, which look sound.
        const float scale = std::isinf(meanSquare) ? NAN : 1 / std::sqrt(meanSquare + m_settings.epsilon);
        shiftAndScale(x, 0, scale, result);
    }

    NormSettings m_settings;
};

} // namespace

Value norm(Graph& graph, Value x, NormSettings settings) {
    return graph.add<Norm>(x.width, {x}, std::move(settings));
}

} // namespace ql
