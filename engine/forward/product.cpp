#include "engine/forward/product.h"

#include <dnnl.h>

#include <chrono>

// Of GCC's OpenMP, which Debian's oneDNN threads with whatever compiler builds this program. Clang lacks its header.
extern "C" void omp_set_num_threads(int threads);

namespace ql {
namespace {

char letterOf(const Factor& factor) {
    return factor.isTransposed ? 'T' : 'N';
}

double measureRate() {
    constexpr int64_t kSide = 256;
    constexpr int kTries = 6; // the first also generates the library's code
    const std::vector<float> factor(kSide * kSide, 1.0F);
    std::vector<float> result(kSide * kSide);
    std::chrono::duration<double> fastest = std::chrono::hours(1);
    for (int attempt = 0; attempt < kTries; ++attempt) {
        const auto start = std::chrono::steady_clock::now();
        multiply({factor.data(), kSide}, {factor.data(), kSide}, {kSide, kSide, kSide}, {result.data(), kSide});
        fastest = std::min<std::chrono::duration<double>>(fastest, std::chrono::steady_clock::now() - start);
    }
    return 2 * kSide * kSide * kSide / fastest.count();
}

} // namespace

void multiply(Factor left, Factor right, const ProductShape& shape, Tile out, Into into) {
    omp_set_num_threads(1); // which holds for the calling thread only
    const dnnl_status_t status =
        dnnl_sgemm(letterOf(left), letterOf(right), shape.rows, shape.cols, shape.depth, 1, left.data, left.stride,
                   right.data, right.stride, into == Into::Add ? 1 : 0, out.data, out.stride);
    if (status == dnnl_out_of_memory)
        throw std::bad_alloc();
    if (status != dnnl_success)
        throw std::logic_error("oneDNN refused a matrix product");
}

double productRate() {
    static const double rate = measureRate();
    return rate;
}

} // namespace ql
