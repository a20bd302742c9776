#include "engine/forward/operations/experts.h"

#include "engine/core/threads.h"

namespace ql {
namespace {

class Experts final : public Operation {
public:
    Experts(std::vector<Graph> experts, int64_t expertsPerToken)
        : m_experts(std::move(experts)), m_expertsPerToken(expertsPerToken) {}

    void forward(InputActivations in, const Activations& out, Pass& pass) const override {
        const Activations& weights = *in[1];
        std::vector<std::vector<int64_t>> tokensOfExpert(m_experts.size());
        std::vector<std::vector<Share>> sharesOfToken(static_cast<size_t>(out.tokens()));
        for (int64_t token = 0; token < out.tokens(); ++token) {
            for (size_t expert = 0; const float weight : weights.row(token)) {
                if (weight != 0) {
                    sharesOfToken[static_cast<size_t>(token)].push_back(
                        {expert, std::ssize(tokensOfExpert[expert]), weight});
                    tokensOfExpert[expert].push_back(token);
                }
                ++expert;
            }
        }
        std::vector<State> results(m_experts.size());
        parallelFor(m_experts.size(), [&](size_t expert) {
            const std::vector<int64_t>& tokens = tokensOfExpert[expert];
            if (tokens.empty())
                return;
            results[expert][Stream::Hidden] = rowsOf(*in[0], tokens, pass.memory);
            m_experts[expert].run(results[expert], std::ssize(tokens), pass, false);
        });
        // Each token adds its experts in their order, whichever of them finished first.
        forEachToken(out.tokens(), [&](int64_t token) {
            std::fill_n(out.at(token), out.width(), 0.0F);
            for (const Share& share : sharesOfToken[static_cast<size_t>(token)])
                addScaled(out.row(token), results[share.expert].at(Stream::Hidden).at(share.row), share.weight,
                          out.at(token));
        });
    }

    [[nodiscard]] Cost cost(double tokens, const Batch& batch) const override {
        const auto experts = static_cast<double>(m_experts.size());
        const Cost each = m_experts.front().cost(tokens * static_cast<double>(m_expertsPerToken) / experts, batch);
        return {each.flops * experts, each.features * m_expertsPerToken};
    }

private:
    /// One expert's part in one token.
    struct Share {
        size_t expert = 0;
        int64_t row = 0; ///< among that expert's tokens
        float weight = 0;
    };

    std::vector<Graph> m_experts;
    int64_t m_expertsPerToken;
};

} // namespace

Value mixExperts(Graph& graph, Value x, Value weights, std::vector<Graph> experts, int64_t expertsPerToken) {
    return graph.add<Experts>(x.width, {x, weights}, std::move(experts), expertsPerToken);
}

} // namespace ql
