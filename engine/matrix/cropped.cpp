#include "engine/matrix/cropped.h"

#include "engine/matrix/wrapper.h"

namespace ql {
namespace {

class Cropped final : public Wrapper {
public:
    Cropped(MatrixPtr inner, Extent extent) : Wrapper(std::move(inner)), m_extent(extent) {}

    [[nodiscard]] Extent extent() const override { return m_extent; }

private:
    Extent m_extent;
};

} // namespace

MatrixPtr cropped(MatrixPtr matrix, Extent extent) {
    return std::make_shared<Cropped>(std::move(matrix), extent);
}

} // namespace ql
