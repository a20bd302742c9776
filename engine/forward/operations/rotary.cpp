#include "engine/forward/operations/rotary.h"

#include <cmath>

namespace ql {
namespace {

/// Puts the even features before the odd ones.
void separatePairs(float* x, size_t pairs, std::vector<float>& scratch) {
    scratch.assign(x, x + 2 * pairs);
    for (size_t pair = 0; pair < pairs; ++pair) {
        x[pair] = scratch[2 * pair];
        x[pairs + pair] = scratch[2 * pair + 1];
    }
}

/// Undoes separatePairs().
void interleavePairs(float* x, size_t pairs, std::vector<float>& scratch) {
    scratch.assign(x, x + 2 * pairs);
    for (size_t pair = 0; pair < pairs; ++pair) {
        x[2 * pair] = scratch[pair];
        x[2 * pair + 1] = scratch[pairs + pair];
    }
}

class Rotary final : public Operation {
public:
    Rotary(std::shared_ptr<const RotaryTable> table, int64_t headSize, int64_t firstFeature)
        : m_table(std::move(table)), m_headSize(headSize), m_firstFeature(firstFeature) {}

    void forward(InputActivations in, const Activations& out, Pass& pass) const override {
        const Rope& rope = m_table->rope();
        const auto pairs = static_cast<size_t>(rope.features / 2);
        const float* table = m_table->values(pass).data();
        forEachToken(out.tokens(), [&](int64_t token) {
            if (in[0] != &out)
                std::ranges::copy(in[0]->row(token), out.at(token));
            const float* cosines = table + pass.batch.positions()[static_cast<size_t>(token)] * rope.features;
            std::vector<float> scratch;
            for (int64_t first = m_firstFeature; first < out.width(); first += m_headSize) {
                if (rope.isInterleaved)
                    separatePairs(out.at(token, first), pairs, scratch);
                rotateHalves({cosines, pairs}, cosines + pairs, out.at(token, first));
            }
        });
    }

    /// The gradient turns the other way.
    void backward(const Backflow& flow, Pass& pass) const override {
        const Rope& rope = m_table->rope();
        const auto pairs = static_cast<size_t>(rope.features / 2);
        const float* table = m_table->values(pass).data();
        forEachToken(flow.out.tokens(), [&](int64_t token) {
            const float* cosines = table + pass.batch.positions()[static_cast<size_t>(token)] * rope.features;
            std::vector<float> sines(pairs);
            shiftAndScale({cosines + pairs, pairs}, 0, -1, sines.data());
            std::vector<float> gradient(flow.ofOut.at(token), flow.ofOut.at(token, flow.out.width()));
            std::vector<float> scratch;
            for (int64_t first = m_firstFeature; first < flow.out.width(); first += m_headSize) {
                rotateHalves({cosines, pairs}, sines.data(), gradient.data() + first);
                if (rope.isInterleaved)
                    interleavePairs(gradient.data() + first, pairs, scratch);
            }
            addTo(gradient, 1, flow.ofIn[0]->at(token));
        });
    }

    [[nodiscard]] bool worksInPlace() const override { return true; }

private:
    std::shared_ptr<const RotaryTable> m_table;
    int64_t m_headSize;
    int64_t m_firstFeature;
};

} // namespace

const std::vector<float>& RotaryTable::values(const Pass& pass) const {
    return m_values.get([&] {
        const int64_t positions = pass.batch.longestContext();
        std::vector<double> frequencies = frequenciesOf(m_rope, positions);
        if (m_divisors)
            std::ranges::transform(frequencies, m_divisors->values(pass), frequencies.begin(), std::divides());
        std::vector<float> table;
        for (int64_t position = 0; position < positions; ++position) {
            for (const double frequency : frequencies)
                table.push_back(static_cast<float>(m_rope.gain * std::cos(frequency * static_cast<double>(position))));
            for (const double frequency : frequencies)
                table.push_back(static_cast<float>(m_rope.gain * std::sin(frequency * static_cast<double>(position))));
        }
        return table;
    });
}

Value rotary(Graph& graph, Value x, std::shared_ptr<const RotaryTable> table, int64_t headSize, int64_t firstFeature) {
    return graph.add<Rotary>(x.width, {x}, std::move(table), headSize, firstFeature);
}

} // namespace ql
