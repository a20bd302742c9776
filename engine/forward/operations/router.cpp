#include "engine/forward/operations/router.h"

#include <cmath>
#include <numeric>

namespace ql {
namespace {

/// The places of the `count` largest values; of equal ones, the first. NaN is the largest, as it is in PyTorch, so that
/// it reaches the output.
std::vector<size_t> largestOf(Floats values, int64_t count) {
    std::vector<size_t> places(values.size());
    std::iota(places.begin(), places.end(), 0);
    const auto rank = [&](size_t place) {
        return std::pair(std::isnan(values[place]) ? -INFINITY : -values[place], place);
    };
    std::ranges::partial_sort(places, places.begin() + count, {}, rank);
    places.resize(static_cast<size_t>(count));
    return places;
}

class Router final : public Operation {
public:
    Router(const Routing& routing, std::optional<Parameter> choiceBias)
        : m_routing(routing), m_choiceBias(std::move(choiceBias)) {}

    void forward(InputActivations in, const Activations& out, Pass& pass) const override {
        const std::vector<float> bias =
            m_choiceBias ? m_choiceBias->values(pass) : std::vector<float>(static_cast<size_t>(out.width()));
        forEachToken(out.tokens(), [&](int64_t token) {
            const std::vector<float> scores = scoresOf(in[0]->row(token));
            std::vector<float> biased(scores.size());
            addScaled(scores, bias.data(), 1, biased.data());
            keepBestGroups(biased);
            const std::vector<size_t> chosen = largestOf(biased, m_routing.expertsPerToken);
            float total = 1e-20F;
            for (const size_t expert : chosen)
                total += scores[expert];
            float* weights = out.at(token);
            std::fill_n(weights, out.width(), 0.0F);
            for (const size_t expert : chosen)
                weights[expert] = scores[expert] * m_routing.scale / (m_routing.normalizes ? total : 1);
        });
    }

    /// The choice of experts stays as it is.
    void backward(const Backflow& flow, Pass& /*pass*/) const override {
        forEachToken(flow.out.tokens(), [&](int64_t token) {
            const std::vector<float> scores = scoresOf(flow.in[0]->row(token));
            const Floats weights = flow.out.row(token);
            const Floats ofWeights = flow.ofOut.row(token);
            // A weight is proportional to its score. If the weights are normalized, it also lowers all the others.
            const float ofAll = m_routing.normalizes ? dotOf(weights, ofWeights.data()) / m_routing.scale : 0;
            std::vector<float> ofLogScores(scores.size());
            for (size_t expert = 0; expert < scores.size(); ++expert)
                ofLogScores[expert] = weights[expert] * (ofWeights[expert] - ofAll);
            const float total = sumOf(ofLogScores);
            float* ofLogits = flow.ofIn[0]->at(token);
            for (size_t expert = 0; expert < scores.size(); ++expert)
                ofLogits[expert] +=
                    ofLogScores[expert] - scores[expert] * (m_routing.usesSigmoid ? ofLogScores[expert] : total);
        });
    }

    [[nodiscard]] std::vector<const Parameter*> parameters() const override { return presentAmong({&m_choiceBias}); }

private:
    [[nodiscard]] std::vector<float> scoresOf(Floats logits) const {
        std::vector<float> scores(logits.size());
        if (m_routing.usesSigmoid) {
            activate(Nonlinearity::Sigmoid, logits, nullptr, scores.data());
        } else {
            const float total = exponentiate(logits, maxOf(logits), scores.data());
            shiftAndScale(scores, 0, 1 / total, scores.data());
        }
        return scores;
    }

    /// DeepSeek first chooses among groups of experts, by the sum of each group's two best scores.
    void keepBestGroups(std::vector<float>& scores) const {
        if (m_routing.groupsPerToken == m_routing.groups)
            return;
        const size_t groupSize = scores.size() / static_cast<size_t>(m_routing.groups);
        std::vector<float> merits;
        for (size_t first = 0; first < scores.size(); first += groupSize) {
            const std::vector<size_t> best = largestOf({&scores[first], groupSize}, 2);
            merits.push_back(scores[first + best[0]] + scores[first + best[1]]);
        }
        std::vector<float> kept(scores.size(), -INFINITY);
        for (const size_t group : largestOf(merits, m_routing.groupsPerToken))
            std::copy_n(&scores[group * groupSize], groupSize, &kept[group * groupSize]);
        scores = std::move(kept);
    }

    Routing m_routing;
    std::optional<Parameter> m_choiceBias;
};

} // namespace

Value route(Graph& graph, Value logits, const Routing& routing, std::optional<Parameter> choiceBias) {
    return graph.add<Router>(logits.width, {logits}, routing, std::move(choiceBias));
}

} // namespace ql
