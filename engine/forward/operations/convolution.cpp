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
        const Patch taps(transposed(m_taps.open()), {0, 0, reach, out.width()}, pass.stop);
        forEachToken(out.tokens(), [&](int64_t token) {
            const int64_t position = pass.batch.positions()[static_cast<size_t>(token)];
            std::fill_n(out.at(token), out.width(), 0.0F);
            for (int64_t back = 0; back < std::min(reach, position + 1); ++back)
                addProducts(in[0]->row(token - back), taps.row(reach - 1 - back).data(), out.at(token));
        });
    }

private:
    Parameter m_taps;
};

} // namespace

Value causalConvolution(Graph& graph, Value x, Parameter taps) {
    return graph.add<CausalConvolution>(x.width, {x}, std::move(taps));
}

} // namespace ql
