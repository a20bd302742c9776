#include "engine/pairing/assembler.h"

#include "engine/core/text.h"
#include "engine/matrix/cropped.h"
#include "engine/matrix/mapped.h"
#include "engine/matrix/transposed.h"

#include <deque>
#include <set>

namespace ql {
namespace {

/// Orders are spelled out row by row, and only projections have one.
constexpr int64_t kMaxOrderedRows = 1 << 22;

/// A tensor seen as its recipe's parts.
struct Form {
    Extent stored;            ///< a vector is a column here, so that its values are rows
    int64_t banks = 0;        ///< matrices that are each transposed; 0 for none
    Extent extent;            ///< after that
    std::vector<RowRun> runs; ///< its rows, in order, as rows of its parts
    std::vector<int64_t> partRows;
    std::vector<int64_t> columns; ///< the original column of each; empty if they are in order
};

Extent storedExtent(const Shape& shape) {
    const Shape dims = squeezed(shape);
    const int64_t cols = dims.size() < 2 ? 1 : dims.back();
    return {elementCount(dims) / cols, cols};
}

std::optional<Form> formOf(const Ingredient& tensor, const Sizes& sizes) {
    const Recipe& recipe = tensor.recipe;
    const Shape shape = tensor.operand->shape().value();
    if (elementCount(shape) == 0)
        return std::nullopt;
    Form form{.stored = storedExtent(shape)};
    form.extent = form.stored;
    if (recipe.isTransposed && !tensor.operand->isRepacked()) {
        form.banks = squeezed(shape).size() > 2 ? squeezed(shape).front() : 1;
        form.extent = {form.banks * form.stored.cols, form.stored.rows / form.banks};
    }
    const bool isSimple = recipe.split.empty() && !recipe.parts.front().rowOrder;
    const std::vector<RowRun> runs = isSimple || form.extent.rows <= kMaxOrderedRows
                                         ? splitRows(recipe.split, form.extent.rows, sizes)
                                         : std::vector<RowRun>();
    form.partRows.resize(recipe.parts.size());
    for (const RowRun& run : runs)
        form.partRows[run.source] += run.count;
    std::vector<std::vector<int64_t>> orders(recipe.parts.size());
    for (size_t part = 0; part < orders.size(); ++part) {
        const std::optional<Step::Kind> order = recipe.parts[part].rowOrder;
        if (!order)
            continue;
        orders[part] = orderRows(*order, form.partRows[part], sizes);
        if (orders[part].empty())
            return std::nullopt;
    }
    for (const RowRun& run : runs) {
        if (orders[run.source].empty())
            form.runs.push_back(run);
        for (int64_t row = run.first; !orders[run.source].empty() && row < run.first + run.count; ++row)
            form.runs.push_back({run.source, orders[run.source][static_cast<size_t>(row)], 1});
    }
    if (recipe.columnOrder)
        form.columns = orderRows(*recipe.columnOrder, form.extent.cols, sizes);
    return runs.empty() || (recipe.columnOrder && form.columns.empty()) ? std::nullopt : std::optional(std::move(form));
}

/// Where the rows of one part lie in a tensor: runs of the tensor's rows, by the part's row that each starts with.
std::map<int64_t, RowRun> placesOfPart(const Form& form, size_t part, size_t source) {
    std::map<int64_t, RowRun> places;
    for (int64_t row = 0; const RowRun& run : form.runs) {
        if (run.source == part)
            places[run.first] = {source, row, run.count};
        row += run.count;
    }
    return places;
}

MatrixPtr withColumns(const MatrixPtr& matrix, const std::vector<int64_t>& order, bool undoes) {
    if (order.empty())
        return matrix;
    std::vector<RowRun> runs(order.size());
    for (size_t i = 0; i < order.size(); ++i)
        runs[undoes ? static_cast<size_t>(order[i]) : i] = {0, undoes ? static_cast<int64_t>(i) : order[i], 1};
    return transposed(gathered({transposed(matrix)}, runs));
}

/// All that opening the assembly needs, and nothing that refers to the pairing's tables.
struct Plan {
    struct Source {
        Operand operand;
        Form form;
    };

    std::vector<Source> sources;
    std::vector<RowRun> runs;
    Form target;

    [[nodiscard]] MatrixPtr open(Extent wanted) const {
        std::vector<MatrixPtr> matrices;
        for (const auto& [operand, form] : sources) {
            const MatrixPtr stored = operand.openAs(form.stored);
            matrices.push_back(
                withColumns(form.banks > 0 ? eachTransposed(stored, form.banks) : stored, form.columns, true));
        }
        MatrixPtr matrix = withColumns(gathered(std::move(matrices), runs), target.columns, false);
        if (target.banks > 0)
            matrix = eachTransposed(matrix, target.banks);
        return matrix->extent() == wanted ? matrix : rowsJoined(matrix, matrix->extent().rows / wanted.rows);
    }
};

std::optional<Plan> planOf(const Ingredient& target, const std::vector<Ingredient>& sources, const Sizes& sizes,
                           uint64_t& storedBytes) {
    std::optional<Form> wanted = formOf(target, sizes);
    if (!wanted)
        return std::nullopt;
    Plan plan{.target = std::move(*wanted)};
    std::vector<std::map<int64_t, RowRun>> places;
    for (size_t part = 0; part < sources.size(); ++part) {
        const Ingredient& source = sources[part];
        const std::optional<Form> form = formOf(source, sizes);
        if (!form || form->extent.cols != plan.target.extent.cols ||
            form->partRows[source.part] != plan.target.partRows[part])
            return std::nullopt;
        if (part == 0 || source.operand != sources[part - 1].operand)
            plan.sources.push_back({*source.operand, *form});
        plan.sources.back().form.runs = {};
        places.push_back(placesOfPart(*form, source.part, plan.sources.size() - 1));
        storedBytes += static_cast<uint64_t>(static_cast<double>(source.operand->storedBytes()) *
                                             static_cast<double>(form->partRows[source.part]) /
                                             static_cast<double>(form->extent.rows));
    }
    for (const RowRun& run : std::exchange(plan.target.runs, {})) {
        for (int64_t row = run.first; row < run.first + run.count; row += plan.runs.back().count) {
            const auto& [first, place] = *std::prev(places[run.source].upper_bound(row));
            plan.runs.push_back(
                {place.source, place.first + row - first, std::min(first + place.count, run.first + run.count) - row});
        }
    }
    return plan;
}

Step::Kind regroupingOf(const Recipe& source, const Recipe& target) {
    if (source.parts.size() == target.parts.size())
        return Step::Kind::Regrouped;
    return source.parts.size() > target.parts.size() ? Step::Kind::CutFromFused : Step::Kind::Joined;
}

/// What one side did to the tensor and the other did not.
Steps stepsOf(const Ingredient& target, const std::vector<Ingredient>& sources, const Plan* plan) {
    Steps steps;
    const auto note = [&](std::optional<Step::Kind> ours, std::optional<Step::Kind> theirs) {
        if (ours != theirs)
            addStep(steps, {ours ? *ours : *theirs});
    };
    for (size_t part = 0; part < sources.size(); ++part) {
        const Recipe& recipe = sources[part].recipe;
        if (recipe.split != target.recipe.split)
            addStep(steps, {regroupingOf(recipe, target.recipe)});
        note(recipe.parts[sources[part].part].rowOrder, target.recipe.parts[part].rowOrder);
        note(recipe.columnOrder, target.recipe.columnOrder);
        note(recipe.valueChange, target.recipe.valueChange);
    }
    if (plan != nullptr && std::ranges::any_of(plan->sources, [&](const Plan::Source& source) {
            return source.form.banks != plan->target.banks;
        }))
        steps.push_back({Step::Kind::Transposed});
    return steps;
}

/// Codes of different schemes cannot share a histogram.
Scheme schemeOf(const std::vector<Ingredient>& sources) {
    Scheme scheme = sources.front().operand->scheme();
    std::set<std::string> names;
    bool isQuantized = false;
    for (const Ingredient& source : sources) {
        names.insert(source.operand->scheme().name());
        isQuantized |= source.operand->scheme().quantized;
    }
    return names.size() == 1 ? scheme
                             : Scheme{.family = join(names, "+"), .quantized = isQuantized, .bits = scheme.bits};
}

/// The same values in the same order, as `[groups, n]` and `[groups * n]` are.
bool isReshaped(const Ingredient& target, const std::vector<Ingredient>& sources) {
    const Shape ours = squeezed(sources.front().operand->shape().value());
    const Shape theirs = squeezed(target.operand->shape().value());
    const bool hasNoLayout = sources.size() == 1 && sources.front().recipe.parts.size() == 1 &&
                             !target.recipe.isTransposed && !sources.front().recipe.isTransposed &&
                             target.recipe.parts.front().rowOrder == sources.front().recipe.parts.front().rowOrder &&
                             target.recipe.columnOrder == sources.front().recipe.columnOrder;
    return hasNoLayout && (ours == theirs ||
                           (elementCount(ours) == elementCount(theirs) && std::min(ours.size(), theirs.size()) == 1 &&
                            !sources.front().operand->scheme().quantized));
}

Operand wrapped(const Operand& operand, Shape shape, Step::Kind step, const std::function<MatrixPtr(MatrixPtr)>& wrap) {
    Assembly assembly{std::move(shape),
                      [operand, wrap] { return wrap(operand.open()); },
                      {},
                      operand.scheme(),
                      operand.storedBytes()};
    if (operand.assembly)
        assembly.steps = operand.assembly->steps;
    assembly.steps.push_back({step});
    Operand result = operand;
    result.assembly = std::make_shared<Assembly>(std::move(assembly));
    return result;
}

/// Cuts the sources that their format padded to the size of their part. The operands are kept in `cut`.
std::vector<Ingredient> withoutPadding(const Ingredient& target, std::vector<Ingredient> sources, const Sizes& sizes,
                                       std::deque<Operand>& cut) {
    for (size_t part = 0; part < sources.size(); ++part) {
        const Operand& source = *sources[part].operand;
        const std::optional<Form> form = source.weight->padding > 1 ? formOf(target, sizes) : std::nullopt;
        if (!form || sources[part].recipe.parts.size() > 1)
            continue;
        Shape shape{form->partRows[part], form->extent.cols};
        shape.resize(source.shape().value().size());
        if (shape != source.shape() && isPaddingOf(source, shape))
            sources[part].operand = &cut.emplace_back(croppedOperand(source, shape));
    }
    return sources;
}

} // namespace

Operand assemble(const Ingredient& target, const std::vector<Ingredient>& stored, const Sizes& sizes,
                 bool isUnverified) {
    std::deque<Operand> cut;
    const std::vector<Ingredient> sources = withoutPadding(target, stored, sizes, cut);
    Operand result = *sources.front().operand;
    Assembly assembly{.shape = target.operand->shape().value(), .scheme = schemeOf(sources)};
    const Extent wanted = matrixExtent(assembly.shape);
    if (isReshaped(target, sources)) {
        assembly.steps = stepsOf(target, sources, nullptr);
        if (assembly.steps.empty() && !isUnverified && squeezed(assembly.shape) == squeezed(result.shape().value()))
            return result;
        assembly.storedBytes = result.storedBytes();
        assembly.open = [result, wanted] { return result.openAs(wanted); };
    } else if (std::optional<Plan> plan = planOf(target, sources, sizes, assembly.storedBytes)) {
        assembly.steps = stepsOf(target, sources, &*plan);
        assembly.open = [ready = std::move(*plan), wanted] { return ready.open(wanted); };
    } else {
        failOnShape(result, assembly.shape);
        return result;
    }
    const std::optional<Step::Kind> ours = sources.front().recipe.valueChange;
    if (const std::optional<Step::Kind> theirs = target.recipe.valueChange; ours != theirs) {
        assembly.open = [open = std::move(assembly.open),
                         change = ours ? valueChangeOf(*ours).undo : valueChangeOf(*theirs).apply] {
            return mapped(open(), change);
        };
    }
    if (isUnverified)
        assembly.steps.push_back({Step::Kind::UnverifiedLayout});
    result.assembly = std::make_shared<Assembly>(std::move(assembly));
    return result;
}

Operand transposedOperand(const Operand& operand) {
    const Shape shape = operand.shape().value();
    return wrapped(operand, {shape.rbegin(), shape.rend()}, Step::Kind::Transposed, transposed);
}

bool isPaddingOf(const Operand& operand, const Shape& shape) {
    return shape.size() <= 2 && std::ranges::equal(operand.shape().value(), shape, [&](int64_t own, int64_t size) {
               return own == size || own == roundUp(size, operand.weight->padding);
           });
}

Operand croppedOperand(const Operand& operand, const Shape& shape) {
    Operand result = wrapped(operand, shape, Step::Kind::PaddingCut, [shape](const MatrixPtr& matrix) {
        const MatrixPtr corner = cropped(matrix, {shape.size() == 2 ? shape.front() : 1, shape.back()});
        return corner->extent() == matrixExtent(shape) ? corner : transposed(corner);
    });
    // Padding that a format needs is part of its cost, but rows that a converter left out are not.
    if (operand.weight->padding == 1) {
        auto assembly = std::make_shared<Assembly>(*result.assembly);
        assembly->storedBytes = assembly->storedBytes / static_cast<uint64_t>(operand.shape().value().front()) *
                                static_cast<uint64_t>(shape.front());
        result.assembly = std::move(assembly);
    }
    return result;
}

void failOnShape(Operand& candidate, const Shape& wanted) {
    const Shape own = candidate.shape().value();
    candidate.fail(Error(candidate.weight->parts.front()->file->name, candidate.weight->name,
                         own == wanted
                             ? concat("its shape ", shapeText(own), " does not fit the head counts in the metadata")
                             : concat("its shape is ", shapeText(own), ", but the reference's is ", shapeText(wanted)),
                         Error::Kind::ShapeMismatch)
                       .problem());
}

} // namespace ql
