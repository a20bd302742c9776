#include "engine/audit/auditor.h"

#include "engine/audit/file_audit.h"
#include "engine/audit/settings_audit.h"
#include "engine/audit/structure_audit.h"
#include "engine/audit/tokenizer_audit.h"
#include "engine/core/name_tables.h"
#include "engine/core/threads.h"
#include "engine/pairing/name_matching.h"

namespace ql {
namespace {

/// What is read of the reference once for all candidates.
class Reference {
public:
    explicit Reference(const ModelPtr& model) : declared(model) {}

    [[nodiscard]] const TokenizerProfile& tokenizer(const std::stop_token& stop) const {
        return m_tokenizer.get([&] { return TokenizerProfile(declared.model->checkpoint(), stop); });
    }

    const DeclaredModel declared;

private:
    Memo<TokenizerProfile> m_tokenizer;
};

std::optional<int64_t> embeddingRowsOf(const Model& model) {
    const Weight* embedding = findListed(model, NameTables::builtIn().embeddings);
    if (embedding == nullptr || !embedding->shape || embedding->shape->size() != 2)
        return std::nullopt;
    return embedding->shape->front();
}

/// `reference` may be null.
Audit auditModel(const ModelPtr& model, const Reference* reference, const std::stop_token& stop) {
    if (model->isAdapter())
        return {};
    const TokenizerProfile tokenizer(model->checkpoint(), stop);
    Audit audit = auditTokenizer(tokenizer, reference == nullptr ? nullptr : &reference->tokenizer(stop),
                                 embeddingRowsOf(*model));

    auditFiles(*model, audit);
    auditTensorNames(*model, reference == nullptr ? nullptr : reference->declared.model.get(), audit);
    if (model->isGguf())
        auditTypeName(*model, audit);
    audit.checks.push_back({AuditCheck::Kind::Files});

    const DeclaredModel declared(model);
    auditStructure(declared, audit, stop);
    if (reference != nullptr)
        auditSettings(declared, reference->declared, audit, stop);
    return audit;
}

} // namespace

std::vector<std::shared_ptr<const Audit>>
auditModels(const ModelPtr& reference, const std::vector<ModelPtr>& candidates, const std::stop_token& stop) {
    const std::unique_ptr<const Reference> shared = reference ? std::make_unique<Reference>(reference) : nullptr;
    std::vector<std::shared_ptr<const Audit>> audits(candidates.size());
    // The first task reads the reference's tokenizer, while the next reads its candidate's.
    parallelFor(candidates.size() + 1, [&](size_t task) {
        if (task > 0)
            audits[task - 1] = std::make_shared<const Audit>(auditModel(candidates[task - 1], shared.get(), stop));
        else if (shared)
            std::ignore = shared->tokenizer(stop);
    });
    return audits;
}

} // namespace ql
