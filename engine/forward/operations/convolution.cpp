#include "engine/forward/operations/convolution.h"

#include "engine/matrix/patch.h"
#include "engine/matrix/transposed.h"

namespace ql {
namespace {

class CausalConvolution final : public Operation {
public:
    explicit CausalConvolution(Parameter taps) : m_taps(std::move(taps)) {}

    void forward(InputActivations in, const Activations& out, Pass& pass) const override {
        const int64_t reach = m_taps.extent.cols;
        const Patch taps = tapsByToken(pass);
        forEachToken(out.tokens(), [&](int64_t token) {
            const int64_t position = pass.batch.positions()[static_cast<size_t>(token)];
            std::fill_n(out.at(token), out.width(), 0.0F);
            for (int64_t back = 0; back < std::min(reach, position + 1); ++back)
                addProducts(in[0]->row(token - back), taps.row(reach - 1 - back).data(), out.at(token));
        });
    }

    void backward(const Backflow& flow, Pass& pass) const override {
        const int64_t reach = m_taps.extent.cols;
        const Patch taps = tapsByToken(pass);
        forEachToken(flow.out.tokens(), [&](int64_t token) {
            for (int64_t ahead = 0; ahead < std::min(reach, flow.out.tokens() - token); ++ahead) {
                const bool isOfSameContext = pass.batch.positions()[static_cast<size_t>(token + ahead)] >= ahead;
                if (isOfSameContext)
                    addProducts(flow.ofOut.row(token + ahead), taps.row(reach - 1 - ahead).data(),
                                flow.ofIn[0]->at(token));
            }
        });
    }

    [[nodiscard]] std::vector<const Parameter*> parameters() const override { return {&m_taps}; }

private:
    [[nodiscard]] Patch tapsByToken(const Pass& pass) const {
        return {transposed(m_taps.matrix(pass)), Rect::covering(m_taps.extent).transposed(), pass.stop};
    }
    Parameter m_taps;
};

} // namespace

Value causalConvolution(Graph& graph, Value x, Parameter taps) {
    return graph.add<CausalConvolution>(x.width, {x}, std::move(taps));
}

} // namespace ql
