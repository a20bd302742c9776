#include "engine/audit/auditor.h"

#include "engine/audit/file_audit.h"
#include "engine/audit/settings_audit.h"
#include "engine/audit/structure_audit.h"
#include "engine/core/threads.h"

namespace ql {
namespace {

Audit auditModel(const ModelPtr& model, const DeclaredModel* reference, const std::stop_token& stop) {
    Audit audit;
    if (model->isAdapter())
        return audit;
    auditFiles(*model, audit);
    auditTensorNames(*model, reference == nullptr ? nullptr : reference->model.get(), audit);
    if (model->isGguf())
        auditTypeName(*model, audit);
    audit.checks.push_back({AuditCheck::Kind::Files});
    const DeclaredModel declared(model);
    auditStructure(declared, audit, stop);
    if (reference != nullptr)
        auditSettings(declared, *reference, audit, stop);
    return audit;
}

} // namespace

std::vector<std::shared_ptr<const Audit>>
auditModels(const ModelPtr& reference, const std::vector<ModelPtr>& candidates, const std::stop_token& stop) {
    const std::optional<DeclaredModel> declared = reference ? std::optional<DeclaredModel>(reference) : std::nullopt;
    std::vector<std::shared_ptr<const Audit>> audits(candidates.size());
    parallelFor(candidates.size(), [&](size_t i) {
        audits[i] = std::make_shared<const Audit>(auditModel(candidates[i], declared ? &*declared : nullptr, stop));
    });
    return audits;
}

} // namespace ql
