#include "engine/audit/structure_audit.h"

#include "engine/audit/loader_rules.h"
#include "engine/core/name_tables.h"
#include "engine/core/text.h"
#include "engine/pairing/name_matching.h"

#include <nlohmann/json.hpp>

namespace ql {
namespace {

using Keys = std::vector<std::string>;

/// What the class in a config's `architectures` loads.
enum class Task : uint8_t { Generation, WithoutHead, Other };

Task taskOf(const Model& model) {
    const std::vector<std::string> classes = textsOf(member(*model.checkpoint().config.settings, "architectures"));
    const auto endsIn = [&](std::string_view end) { return classes.front().ends_with(end); };
    if (classes.empty() || endsIn("ForCausalLM") || endsIn("LMHeadModel") || endsIn("ForConditionalGeneration"))
        return Task::Generation;
    return endsIn("Model") || endsIn("Classification") ? Task::WithoutHead : Task::Other;
}

/// Nothing where the config leaves it open, or says both.
std::optional<bool> tiesHead(const DeclaredModel& declared) {
    const ModelConfig& config = declared.model->checkpoint().config;
    const std::optional<bool> ofTextModel = flagOf(declared.settings.value().value("tie_word_embeddings"));
    if (config.tiesEmbeddings) {
        const bool isStatedTwice = declared.settings.value().states("tie_word_embeddings");
        return isStatedTwice && ofTextModel != config.tiesEmbeddings ? std::nullopt : config.tiesEmbeddings;
    }
    // The default of a multimodal model has changed between releases of transformers.
    return config.modelType == config.textModelType ? ofTextModel : std::nullopt;
}

Statement tyingOf(const DeclaredModel& declared, bool ties) {
    Statement tying = declared.statementOf("tie_word_embeddings", ties ? "true" : "false");
    tying.isDefault = !declared.model->checkpoint().config.tiesEmbeddings;
    return tying;
}

void noteTiedHead(const DeclaredModel& declared, Audit& audit) {
    const NameTables& tables = NameTables::builtIn();
    const Weight* head = findListed(*declared.model, tables.heads);
    const Weight* embedding = findListed(*declared.model, tables.embeddings);
    if (head != nullptr && embedding != nullptr && tiesHead(declared).value_or(false))
        audit.defects.push_back({.kind = Defect::Kind::TiedHeadStored,
                                 .settings = {tyingOf(declared, true)},
                                 .names = {head->name, embedding->name},
                                 .isCertain = false});
}

class StructureAudit {
public:
    StructureAudit(const DeclaredModel& declared, Audit& audit)
        : m_declared(declared), m_settings(declared.settings.value()), m_model(declared.hyperparameters.value()),
          m_roles(declared.model), m_audit(audit) {}

    void run(const std::stop_token& stop) {
        for (const Need& need : needsOf(m_roles, m_model)) {
            throwIfCancelled(stop);
            if (need.role.expert)
                lookForExperts(need);
            else
                lookFor(need);
        }
        // With a wrong size, these rules would only tell of that again.
        for (const Problem& problem :
             m_misshapen.names.empty() ? brokenLoaderRules(m_declared) : std::vector<Problem>())
            m_audit.defects.push_back({.kind = Defect::Kind::InvalidSetting, .found = problem.text()});
        m_misshapen.settings = blamedSettings();
        add(m_misshapen);
        add(m_missing);
        for (auto& [key, defect] : m_unusedBiases) {
            defect.settings = {m_declared.statementOf(key)};
            add(defect);
        }
        findSurplusBlocks();
    }

private:
    void add(Defect defect) {
        // A setting that is not known may be what accounts for it.
        defect.isCertain = !m_settings.unknown();
        if (!defect.names.empty())
            m_audit.defects.push_back(std::move(defect));
    }

    void lookFor(const Need& need) {
        const Operand* holder = m_roles.holderOf(need.role);
        if (holder == nullptr) {
            noteAbsent(need.role);
            return;
        }
        if (!fits(need, *holder))
            noteMisshapen(need, *holder);
        if (need.role.part.ends_with(".bias"))
            noteBias(need.role, *holder);
    }

    /// Experts are stored alike, so that most need no more than a look at their shape.
    void lookForExperts(Need need) {
        const BlockShape& block = m_model.blocks.at(static_cast<size_t>(need.role.block.value()));
        std::optional<Shape> soundShape;
        for (int64_t expert = 0; expert < block.experts.value().routing.experts; ++expert) {
            need.role.expert = expert;
            const Operand* holder = m_roles.holderOf(need.role);
            if (holder == nullptr) { // a config may count millions, so the first that is missing stands for the rest
                noteAbsent(need.role);
                return;
            }
            if (soundShape && holder->shape() == soundShape)
                continue;
            if (fits(need, *holder))
                soundShape = holder->shape();
            else
                noteMisshapen(need, *holder);
        }
    }

    [[nodiscard]] bool fits(const Need& need, const Operand& holder) const {
        if (!holder.isDecodable()) // it has a verdict of its own
            return true;
        try {
            std::ignore = m_roles.operandOf(need.role, shapeOfParameter(need.extent));
            return true;
        } catch (const Error&) {
            return false;
        }
    }

    /// A draft model of one block borrows what it lacks from the model that it drafts for, and so does a GGUF that
    /// holds only the blocks for predicting further tokens.
    [[nodiscard]] bool isDraft() const {
        if (m_settings.isGguf())
            return m_model.predictionBlocks > 0 && m_roles.holderOf({"attn_norm", 0}) == nullptr;
        return m_model.blocks.size() == 1;
    }

    [[nodiscard]] bool needsOwnHead() const {
        return m_settings.isGguf() ? m_settings.flag("needs_head") : tiesHead(m_declared) == false;
    }

    [[nodiscard]] Defect missingHead() const {
        const NameTables& tables = NameTables::builtIn();
        if (!m_settings.isGguf())
            return {.kind = Defect::Kind::MissingHead,
                    .settings = {tyingOf(m_declared, false)},
                    .names = {tables.heads.front()}};
        const std::string& architecture = m_declared.model->checkpoint().config.modelType;
        return {.kind = Defect::Kind::MissingHead,
                .settings = {m_declared.statementOf("model_type", architecture)},
                .names = {tables.ggufHead}};
    }

    void noteAbsent(const Role& role) {
        if (isDraft())
            return;
        if (role.part == "output") {
            if (needsOwnHead() && taskOf(*m_declared.model) == Task::Generation)
                add(missingHead());
            return;
        }
        // A folder that ties the two may store them under the head's name.
        const bool isHeldByHead = role.part == "token_embd" && !m_settings.isGguf() && !needsOwnHead() &&
                                  m_roles.holderOf({"output"}) != nullptr;
        if (!isHeldByHead)
            m_missing.names.push_back(role.text());
    }

    void noteMisshapen(const Need& need, const Operand& holder) {
        const Shape stored = holder.shape().value();
        if (m_misshapen.names.empty()) {
            const bool holdsMore = elementCount(stored) > need.extent.area();
            m_misshapen.expected = shapeText(shapeOfParameter(need.extent));
            m_misshapen.found = shapeText(stored);
            // A fused tensor holds several roles, and only the size of one is known.
            if (holdsMore && m_roles.isFused(need.role))
                m_misshapen.expected += " for " + need.role.part + " alone";
        }
        if (m_misshapenNames.insert(holder.weight->name).second)
            m_misshapen.names.push_back(holder.weight->name);
        for (const auto& [size, ofRows] : {std::pair{need.extent.rows, true}, {need.extent.cols, false}}) {
            if (!std::ranges::contains(stored, size))
                m_wrongAxes.emplace(need.role.part, ofRows);
        }
    }

    /// One wrong setting spoils many axes, some of which it decides with others. So the axes with the fewest settings
    /// name theirs first, and an axis with a setting that is named already needs no other.
    [[nodiscard]] std::vector<Statement> blamedSettings() const {
        std::vector<Keys> keysOfAxes;
        for (const auto& [part, ofRows] : m_wrongAxes) {
            Keys& keys = keysOfAxes.emplace_back(m_settings.keysOfSize(part, ofRows));
            const bool derivesHeadSize =
                std::ranges::contains(keys, "num_attention_heads") && !m_settings.has("head_dim");
            if (derivesHeadSize)
                keys.emplace_back("hidden_size");
        }
        std::ranges::stable_sort(keysOfAxes, {}, &Keys::size);
        Keys blamed;
        for (const Keys& keys : keysOfAxes) {
            if (std::ranges::find_first_of(keys, blamed) == keys.end())
                blamed.append_range(keys);
        }
        std::vector<Statement> statements;
        for (const std::string& key : blamed)
            statements.push_back(m_declared.statementOf(key));
        return statements;
    }

    /// transformers builds a layer without a bias if the config says so, and then drops the stored one.
    void noteBias(const Role& role, const Operand& holder) {
        const bool isOfAttention = role.part.starts_with("attn_") && !role.part.contains("norm");
        const bool isOfMlp = role.part.starts_with("ffn_") && !role.part.contains("norm");
        const std::string key = isOfAttention ? "attention_bias" : "mlp_bias";
        if ((isOfAttention || isOfMlp) && m_settings.value(key) == false)
            m_unusedBiases.try_emplace(key, Defect::Kind::UnusedBiases)
                .first->second.names.push_back(holder.weight->name);
    }

    void findSurplusBlocks() {
        const int64_t counted = std::ssize(m_model.blocks) + m_model.predictionBlocks;
        Defect surplus{.kind = Defect::Kind::SurplusBlocks};
        for (int64_t block = counted; const Operand* norm = m_roles.holderOf({"attn_norm", block}); ++block) {
            // A stack of its own for predicting further tokens is numbered after the other blocks too.
            if (!NameTables::builtIn().outsideGguf.matches(norm->weight->name))
                surplus.names.push_back(norm->weight->name);
        }
        surplus.settings = {m_declared.statementOf(m_settings.isGguf() ? "block_count" : "num_hidden_layers")};
        surplus.found = std::to_string(counted + std::ssize(surplus.names));
        add(surplus);
    }

    const DeclaredModel& m_declared;
    const ModelSettings& m_settings;
    const Hyperparameters& m_model;
    Roles m_roles;
    Audit& m_audit;
    Defect m_missing{.kind = Defect::Kind::MissingTensors};
    Defect m_misshapen{.kind = Defect::Kind::WrongShape};
    std::set<std::string_view> m_misshapenNames;
    std::set<std::pair<std::string, bool>> m_wrongAxes; ///< a role's part, and whether it is the rows
    std::map<std::string, Defect> m_unusedBiases;       ///< by the setting that switches them off
};

/// Why the tensors cannot be held against the config.
std::optional<Problem> obstacleOf(const DeclaredModel& declared) {
    if (declared.problem)
        return declared.problem;
    if (const std::vector<Problem>& ofFiles = declared.model->checkpoint().problems; !ofFiles.empty())
        return ofFiles.front();
    if (taskOf(*declared.model) == Task::Other)
        return Error("config.json", {}, "architectures names a class whose tensors are not known",
                     Error::Kind::Unsupported)
            .problem();
    return std::nullopt;
}

} // namespace

void auditStructure(const DeclaredModel& declared, Audit& audit, const std::stop_token& stop) {
    if (!declared.settings && !declared.problem)
        return;
    if (declared.settings && !declared.model->isGguf())
        noteTiedHead(declared, audit);
    if (declared.problem && declared.problem->kind == Problem::Kind::Damaged) {
        audit.defects.push_back({.kind = Defect::Kind::InvalidSetting,
                                 .found = declared.problem->text(),
                                 .isCertain = !declared.settings || !declared.settings->unknown()});
    }
    std::optional<Problem> obstacle = obstacleOf(declared);
    try {
        if (!obstacle)
            StructureAudit(declared, audit).run(stop);
    } catch (const Error& error) {
        obstacle = error.problem();
    }
    audit.checks.push_back({AuditCheck::Kind::Structure, obstacle});
}

} // namespace ql
