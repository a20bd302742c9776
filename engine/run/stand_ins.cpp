#include "engine/run/stand_ins.h"

#include "engine/analysis/unfolding.h"
#include "engine/forward/parameters.h"
#include "engine/matrix/gathered.h"

namespace ql {
namespace {

/// A stored tensor of the reference, and whether it serves in place of one that is tied to it.
using JobKey = std::tuple<const Weight*, std::optional<int64_t>, bool>;

/// A converter may cut unused rows off an embedding. The reference's own take their place.
MatrixPtr withAllRows(const MatrixPtr& own, const Operand& reference) {
    const Extent extent = own->extent();
    const Extent whole = matrixExtent(reference.shape().value());
    if (extent == whole)
        return own;
    if (extent.cols != whole.cols)
        throw Error("it has another shape than the reference's");
    return gathered({own, reference.open()}, {{0, 0, extent.rows}, {1, extent.rows, whole.rows - extent.rows}});
}

} // namespace

HarmTally::StandIns standInsOf(const Comparison& comparison, size_t candidate, const Roles& roles,
                               const std::stop_token& stop) {
    std::map<JobKey, size_t> jobs;
    for (size_t tensor = 0; const Job& job : comparison.jobs()) {
        if (job.candidates[candidate].status != Status::Absent)
            jobs[{job.reference.weight, job.reference.slice, job.reference.isTied}] = tensor;
        ++tensor;
    }
    return [&comparison, candidate, &roles, stop,
            jobs = std::move(jobs)](const Parameter& parameter) -> std::optional<StandIn> {
        const Role stored = untied(roles, parameter.role);
        const Operand* holder = roles.holderOf(stored);
        // A candidate may store a head of its own where the reference ties it.
        auto found = jobs.find({holder->weight, holder->slice, stored != parameter.role});
        if (found == jobs.end())
            found = jobs.find({holder->weight, holder->slice, false});
        const Operand* own = found == jobs.end() ? nullptr : &comparison.jobs()[found->second].candidates[candidate];
        if (own == nullptr || own->status != Status::Ok)
            return std::nullopt;
        return StandIn{found->second, [&roles, stored, holder, own, stop, extent = parameter.extent] {
                           const MatrixPtr values = withAllRows(openUnfolded(*own, stop).matrix, *holder);
                           return roles.operandOf(stored, shapeOfParameter(extent), values).openAs(extent);
                       }};
    };
}

} // namespace ql
