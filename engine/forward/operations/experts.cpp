#include "engine/forward/operations/experts.h"

#include "engine/core/threads.h"

#include <ranges>

namespace ql {
namespace {

/// Which tokens go to which experts.
struct Dispatch {
    /// One expert's part in one token.
    struct Share {
        size_t expert = 0;
        int64_t row = 0; ///< among that expert's tokens
        float weight = 0;
    };

    std::vector<std::vector<int64_t>> tokensOfExpert;
    std::vector<std::vector<Share>> sharesOfToken;

    explicit Dispatch(const Activations& weights)
        : tokensOfExpert(static_cast<size_t>(weights.width())), sharesOfToken(static_cast<size_t>(weights.tokens())) {
        for (int64_t token = 0; token < weights.tokens(); ++token) {
            for (size_t expert = 0; const float weight : weights.row(token)) {
                if (weight != 0) {
                    sharesOfToken[static_cast<size_t>(token)].push_back(
                        {expert, std::ssize(tokensOfExpert[expert]), weight});
                    tokensOfExpert[expert].push_back(token);
                }
                ++expert;
            }
        }
    }
};

class Experts final : public Operation {
public:
    Experts(std::vector<Graph> experts, int64_t expertsPerToken)
        : m_experts(std::move(experts)), m_expertsPerToken(expertsPerToken) {}

    void forward(InputActivations in, const Activations& out, Pass& pass) const override {
        const Dispatch dispatch(*in[1]);
        std::vector<Activations> results(m_experts.size());
        parallelFor(m_experts.size(), [&](size_t expert) {
            if (!dispatch.tokensOfExpert[expert].empty())
                results[expert] = outputOf(expert, *in[0], dispatch, pass);
        });
        // Each token adds its experts in their order, whichever of them finished first.
        forEachToken(out.tokens(), [&](int64_t token) {
            std::fill_n(out.at(token), out.width(), 0.0F);
            for (const Dispatch::Share& share : dispatch.sharesOfToken[static_cast<size_t>(token)])
                addTo(results[share.expert].row(share.row), share.weight, out.at(token));
        });
    }

    void backward(const Backflow& flow, Pass& pass) const override {
        const Dispatch dispatch(*flow.in[1]);
        std::vector<Activations> gradients(m_experts.size());
        parallelFor(m_experts.size(), [&](size_t expert) {
            if (!dispatch.tokensOfExpert[expert].empty())
                gradients[expert] = gradientThrough(expert, flow, dispatch, pass);
        });
        forEachToken(flow.out.tokens(), [&](int64_t token) {
            for (const Dispatch::Share& share : dispatch.sharesOfToken[static_cast<size_t>(token)])
                addTo(gradients[share.expert].row(share.row), 1, flow.ofIn[0]->at(token));
        });
    }

    [[nodiscard]] Cost cost(double tokens, const Batch& batch) const override {
        const auto experts = static_cast<double>(m_experts.size());
        const Cost each = m_experts.front().cost(tokens * static_cast<double>(m_expertsPerToken) / experts, batch);
        return {each.flops * experts, each.features * m_expertsPerToken, each.keptFeatures * m_expertsPerToken};
    }

private:
    [[nodiscard]] Activations outputOf(size_t expert, const Activations& x, const Dispatch& dispatch,
                                       Pass& pass) const {
        const std::vector<int64_t>& tokens = dispatch.tokensOfExpert[expert];
        State state;
        state[Stream::Hidden] = rowsOf(x, tokens, pass.memory);
        m_experts[expert].run(state, std::ssize(tokens), pass, false);
        return std::move(state.at(Stream::Hidden));
    }

    /// The gradient of the expert's own tokens. Also adds that of its weights in the mixture.
    [[nodiscard]] Activations gradientThrough(size_t expert, const Backflow& flow, const Dispatch& dispatch,
                                              Pass& pass) const {
        const std::vector<int64_t>& tokens = dispatch.tokensOfExpert[expert];
        const auto column = static_cast<int64_t>(expert);
        const Activations output = outputOf(expert, *flow.in[0], dispatch, pass);
        State gradients;
        const Activations& ofOutput = gradients[Stream::Hidden] = rowsOf(flow.ofOut, tokens, pass.memory);
        for (const auto [row, token] : std::views::enumerate(tokens)) {
            *flow.ofIn[1]->at(token, column) += dotOf(ofOutput.row(row), output.at(row));
            shiftAndScale(ofOutput.row(row), 0, *flow.in[1]->at(token, column), ofOutput.at(row));
        }
        State start;
        start[Stream::Hidden] = rowsOf(*flow.in[0], tokens, pass.memory);
        m_experts[expert].runBack(start, gradients, tokens, pass, false);
        return std::move(gradients.at(Stream::Hidden));
    }

    std::vector<Graph> m_experts;
    int64_t m_expertsPerToken;
};

} // namespace

Value mixExperts(Graph& graph, Value x, Value weights, std::vector<Graph> experts, int64_t expertsPerToken) {
    return graph.add<Experts>(x.width, {x, weights}, std::move(experts), expertsPerToken);
}

} // namespace ql
