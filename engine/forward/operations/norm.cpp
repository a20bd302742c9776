#include "engine/forward/operations/norm.h"

#include <cmath>

namespace ql {
namespace {

class Norm final : public Operation {
public:
    explicit Norm(NormSettings settings) : m_settings(std::move(settings)) {}

    void forward(InputActivations in, const Activations& out, Pass& pass) const override {
        const std::vector<float> weight = gains(pass);
        const std::vector<float> bias = m_settings.bias ? m_settings.bias->values(pass) : std::vector<float>();
        forEachToken(out.tokens(), [&](int64_t token) {
            for (int64_t first = 0; first < out.width(); first += m_settings.groupWidth) {
                float* result = out.at(token, first);
                normalize(in[0]->features(token, first, m_settings.groupWidth), result);
                multiplyEach({result, weight.size()}, weight.data(), result);
                addScaled({result, bias.size()}, bias.data(), 1, result);
            }
        });
    }

    /// The gradient loses what the norm takes out again: its part along the normalized input, and LayerNorm's mean.
    void backward(const Backflow& flow, Pass& pass) const override {
        const std::vector<float> weight = gains(pass);
        const int64_t width = m_settings.groupWidth;
        forEachToken(flow.out.tokens(), [&](int64_t token) {
            std::vector<float> normalized(static_cast<size_t>(width));
            std::vector<float> gradient(normalized.size());
            for (int64_t first = 0; first < flow.out.width(); first += width) {
                const float scale = normalize(flow.in[0]->features(token, first, width), normalized.data());
                std::ranges::copy(flow.ofOut.features(token, first, width), gradient.begin());
                multiplyEach({gradient.data(), weight.size()}, weight.data(), gradient.data());
                if (m_settings.centers)
                    shiftAndScale(gradient, -sumOf(gradient) / static_cast<float>(width), 1, gradient.data());
                addTo(normalized, -dotOf(gradient, normalized.data()) / static_cast<float>(width), gradient.data());
                addTo(gradient, scale, flow.ofIn[0]->at(token, first));
            }
        });
    }

    [[nodiscard]] std::vector<const Parameter*> parameters() const override {
        return presentAmong({&m_settings.weight, &m_settings.bias});
    }

    [[nodiscard]] bool worksInPlace() const override { return true; }

private:
    /// Empty if it has no weight.
    [[nodiscard]] std::vector<float> gains(const Pass& pass) const {
        std::vector<float> weight = m_settings.weight ? m_settings.weight->values(pass) : std::vector<float>();
        shiftAndScale(weight, m_settings.weightOffset, 1, weight.data());
        return weight;
    }

    /// Returns what it multiplied by.
    float normalize(Floats x, float* result) const {
        const auto count = static_cast<float>(x.size());
        if (m_settings.centers) {
            shiftAndScale(x, -sumOf(x) / count, 1, result);
            x = {result, x.size()};
        }
        const float meanSquare = dotOf(x, x.data()) / count;
        // Dividing by an infinite length would turn an overflow into zeros, which look sound.
        const float scale = std::isinf(meanSquare) ? NAN : 1 / std::sqrt(meanSquare + m_settings.epsilon);
        shiftAndScale(x, 0, scale, result);
        return scale;
    }

    NormSettings m_settings;
};

} // namespace

Value norm(Graph& graph, Value x, NormSettings settings) {
    return graph.add<Norm>(x.width, {x}, std::move(settings));
}

} // namespace ql
