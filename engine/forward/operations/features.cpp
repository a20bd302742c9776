#include "engine/forward/operations/features.h"

namespace ql {
namespace {

class Regroup final : public Operation {
public:
    Regroup(int64_t groups, std::vector<FeatureRun> runs) : m_groups(groups), m_runs(std::move(runs)) {}

    void forward(InputActivations in, const Activations& out, Pass& /*pass*/) const override {
        forEachToken(out.tokens(), [&](int64_t token) {
            float* next = out.at(token);
            for (int64_t group = 0; group < m_groups; ++group) {
                for (size_t input = 0; const FeatureRun& run : m_runs)
                    next = std::copy_n(in[input++]->at(token, run.first + group * run.step), run.count, next);
            }
        });
    }

    void backward(const Backflow& flow, Pass& /*pass*/) const override {
        forEachToken(flow.out.tokens(), [&](int64_t token) {
            int64_t next = 0;
            for (int64_t group = 0; group < m_groups; ++group) {
                for (size_t input = 0; const FeatureRun& run : m_runs) {
                    addTo(flow.ofOut.features(token, next, run.count), 1,
                          flow.ofIn[input++]->at(token, run.first + group * run.step));
                    next += run.count;
                }
            }
        });
    }

private:
    int64_t m_groups;
    std::vector<FeatureRun> m_runs;
};

} // namespace

Value regroup(Graph& graph, int64_t groups, std::vector<FeatureRun> runs) {
    std::vector<Value> inputs;
    int64_t groupWidth = 0;
    for (const FeatureRun& run : runs) {
        inputs.push_back(run.from);
        groupWidth += run.count;
    }
    return graph.add<Regroup>(groups * groupWidth, std::move(inputs), groups, std::move(runs));
}

} // namespace ql
