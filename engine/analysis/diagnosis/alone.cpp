#include "engine/analysis/diagnosis/alone.h"

#include "engine/analysis/diagnosis/earlier_rounding.h"
#include "engine/analysis/diagnosis/rounding.h"
#include "engine/core/name_tables.h"
#include "engine/core/text.h"
#include "engine/formats/parts/plain_matrix.h"
#include "engine/pairing/companions.h"

#include <cmath>

namespace ql {
namespace {

constexpr int64_t kSampleRows = 32;

Patch firstRowsOf(const Operand& operand, const std::stop_token& stop) {
    const MatrixPtr matrix = operand.open();
    const int64_t cols = matrix->extent().cols;
    return {matrix, {0, 0, std::clamp<int64_t>((1 << 19) / cols, 1, kSampleRows), cols}, stop};
}

/// The median of the weights, in steps of their own scales.
double medianSteps(const Patch& patch) {
    constexpr int64_t kMostWeights = 2048;
    const Rect& rect = patch.rect();
    std::vector<float> steps;
    for (int64_t i = 0; i < rect.area(); i += ceilDiv(rect.area(), kMostWeights) | 1) {
        const int64_t row = i / rect.cols;
        const int64_t col = i % rect.cols;
        if (const float own = patch.at(row, col) / patch.coding(row, col).value_or(Coding()).scale; std::isfinite(own))
            steps.push_back(own);
    }
    const auto median = steps.begin() + std::ssize(steps) / 2;
    std::ranges::nth_element(steps, median);
    return steps.empty() ? 0 : *median;
}

/// Weights lie around 0, and symmetric zero points in the middle.
std::optional<Diagnosis> findOffCentre(const Operand& operand, const std::stop_token& stop) {
    const Patch patch = firstRowsOf(operand, stop);
    const Rect& rect = patch.rect();
    const auto offAt = [&](int64_t i) {
        return static_cast<float>(operand.scheme().codeCount) / 2 -
               patch.coding(i % rect.rows, i * (rect.cols - 1) / kSampleRows).value_or(Coding()).zero;
    };
    bool isSymmetric = true;
    for (int64_t i = 1; i <= kSampleRows; ++i)
        isSymmetric &= offAt(i) == offAt(0);
    // At 8 bits one step is lost in the spread of the weights, and at 2 any skew looks like one.
    const int bits = operand.scheme().bits;
    if (!isSymmetric && bits != 3 && bits != 4)
        return std::nullopt;
    const double steps = isSymmetric ? offAt(0) : medianSteps(patch);
    if (std::abs(std::abs(steps) - 1) >= 0.3)
        return std::nullopt;
    return Diagnosis{.symptom = Symptom::OffCentre, .amount = std::round(steps)};
}

bool isScalarScale(const StoredTensor& tensor) {
    constexpr int64_t kMostValues = 1 << 16; // there may be one for each head or expert
    // The first test spares nearly all tensors the pattern.
    return contains(lastWordOf(tensor.name), "scale") && describe(tensor.dtype).isFloat && tensor.byteSize > 0 &&
           elementCount(tensor.shape) <= kMostValues && NameTables::builtIn().scalarScales.matches(tensor.name);
}

} // namespace

std::optional<Diagnosis> findBadScale(const Operand& operand, const std::stop_token& stop) {
    for (const StoredTensor* part : operand.weight->parts) {
        if (!isScalarScale(*part))
            continue;
        std::vector<float> values = readValues(plainRow(*part), stop);
        // A bank's scales, if there is one per expert, are each their own expert's.
        if (operand.slice && std::ssize(values) == operand.weight->shape.value().front())
            values = {values[static_cast<size_t>(*operand.slice)]};
        for (const float value : values) {
            if (value == 0 || !std::isfinite(value))
                return Diagnosis{.symptom = Symptom::BadScale, .amount = value, .other = part->name};
        }
    }
    return std::nullopt;
}

std::optional<Diagnosis> findUnsharedScale(const Operand& operand, const std::stop_token& stop) {
    constexpr double kTolerance = 0.01; // lost beside the error of 4 bits, which is about a tenth
    const StoredTensor* partner = operand.weight->fusedGlobalScale;
    if (partner == nullptr)
        return std::nullopt;
    const double own = readValues(plainRow(*globalScaleOf(*operand.weight)), stop).at(0);
    const double other = readValues(plainRow(*partner), stop).at(0);
    // A scale of 0, NaN or infinity has a finding of its own.
    if (!std::isnormal(own) || !std::isnormal(other) || std::abs(own / other - 1) <= kTolerance)
        return std::nullopt;
    return Diagnosis{.symptom = Symptom::UnsharedScale, .amount = own, .other = partner->name, .otherAmount = other};
}

bool holdsBareCodes(const Operand& operand, const TensorRecord& record, const std::stop_token& stop) {
    constexpr double kLeastPeak = 100;
    const DType type = operand.weight->parts.front()->dtype;
    const bool isOfCodes = type == DType::I8 || type == DType::F8E4M3 || type == DType::F8E4M3Fnuz;
    if (operand.scheme().quantized || !isOfCodes || !record.place.block || !record.isMatrix() || record.elements() == 0)
        return false;
    return peakOf(firstRowsOf(operand, stop).values()) > kLeastPeak;
}

std::optional<Diagnosis> examineAlone(const Operand& operand, const TensorRecord& record, const std::stop_token& stop) {
    const Scheme& scheme = operand.scheme();
    if (!record.isMatrix() || record.elements() == 0 || operand.weight->adaptation)
        return std::nullopt;
    if (holdsBareCodes(operand, record, stop))
        return Diagnosis{Symptom::BareCodes};
    if (scheme.layout == Layout::Gptq && !operand.assembly)
        return findOffCentre(operand, stop);
    // Of a mixture, the first experts stand for all.
    const bool isWide = !scheme.quantized && scheme.bits >= 16 && scheme.mantissaBits > 0;
    return isWide && record.place.block && record.place.expert.value_or(0) < 2
               ? findEarlierRounding(operand.open(), stop)
               : std::nullopt;
}

} // namespace ql
