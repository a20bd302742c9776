#include "engine/audit/settings_audit.h"

#include "engine/audit/traits.h"
#include "engine/core/text.h"

#include <nlohmann/json.hpp>

#include <cmath>

namespace ql {
namespace {

using Topic = Difference::Topic;
using Effect = Difference::Effect;

bool agree(const Trait& own, const Trait& theirs) {
    // A GGUF holds float32, and its converter computes the factors of a rope in that. A frequency that stands still is
    // stored as one that is divided by 1e30.
    constexpr double kTolerance = 1e-5;
    constexpr double kStandingStill = 1e-20;
    return std::ranges::equal(own.numbers, theirs.numbers, [](double left, double right) {
        return std::abs(left - right) <= kTolerance * std::max(std::abs(left), std::abs(right)) + kStandingStill;
    });
}

/// llama.cpp slides only in architectures for which it has a pattern, and its converter drops the others' windows.
bool cannotSlide(const DeclaredModel& declared) {
    return declared.model->isGguf() && !declared.settings.value().has("sliding_window_pattern");
}

class SettingsAudit {
public:
    SettingsAudit(const DeclaredModel& declared, const DeclaredModel& reference, Audit& audit)
        : m_own(declared), m_reference(reference), m_audit(audit),
          m_isSameKind(declared.model->isGguf() == reference.model->isGguf()) {}

    void compareHyperparameters(const std::stop_token& stop) {
        const TraitReader::Terms terms{.trainedContext = m_reference.hyperparameters.value().context,
                                       .areOfOneKind = m_isSameKind};
        const TraitReader own(m_own, terms, stop);
        const TraitReader theirs(m_reference, terms, stop);
        compare(own.ofModel(), theirs.ofModel(), std::nullopt);
        const size_t blocks =
            std::min(m_own.hyperparameters.value().blocks.size(), m_reference.hyperparameters.value().blocks.size());
        for (size_t block = 0; block < blocks; ++block) {
            throwIfCancelled(stop);
            compare(own.ofBlock(block), theirs.ofBlock(block), block);
        }
    }

    /// Where nothing says what a loader makes of a setting, it can still be told that two files disagree on it.
    void compareStatedTraits() {
        m_knowsEffects = false;
        compare(statedTraitsOf(m_own.settings.value()), statedTraitsOf(m_reference.settings.value()), std::nullopt);
    }

    /// Two files of one kind and architecture spell their settings alike, and so can be compared key by key.
    void compareKeyByKey() {
        const auto typeOf = [](const DeclaredModel& declared) {
            return declared.model->checkpoint().config.textModelType;
        };
        if (!m_isSameKind || typeOf(m_own) != typeOf(m_reference))
            return;
        const ModelSettings& own = m_own.settings.value();
        const ModelSettings& theirs = m_reference.settings.value();
        for (const auto& [key, value] : own.unknownSettings().items()) {
            const Json& other = member(theirs.unknownSettings(), key);
            // Quantizers keep their own notes in objects.
            if (!other.is_null() && !value.is_object() && value != other)
                add(Topic::OtherSetting, Effect::Unknown, {own.file(), key, settingText(value)},
                    {theirs.file(), key, settingText(other)});
        }
        if (m_knowsEffects)
            return;
        for (const auto& [topic, key] : {std::pair{Topic::Activation, "hidden_act"},
                                         {Topic::SlidingWindow, "sliding_window"},
                                         {Topic::RopeScaling, "factor"}}) {
            const auto valueIn = [&](const ModelSettings& settings) {
                return settings.within(settings.value("rope_scaling"))
                    .within(settings.value("rope_parameters"))
                    .value(key);
            };
            if (own.states(key) && theirs.states(key) && valueIn(own) != valueIn(theirs))
                add(topic, Effect::Unknown, m_own.statementOf(key, settingText(valueIn(own))),
                    m_reference.statementOf(key, settingText(valueIn(theirs))));
        }
    }

private:
    void add(Topic topic, Effect effect, Statement own, Statement theirs) {
        m_audit.differences.push_back({topic, effect, std::move(own), std::move(theirs)});
    }

    void compare(const Traits& own, const Traits& theirs, std::optional<size_t> block) {
        for (const Trait& trait : own) {
            const auto other = std::ranges::find(theirs, trait.name, &Trait::name);
            if (other == theirs.end() || agree(trait, *other))
                continue;
            const auto hasChanged = [&](std::string_view name) { return m_changed.contains(name); };
            const bool isExplained = hasChanged(trait.name) || std::ranges::any_of(trait.derivesFrom, hasChanged);
            const Effect effect = effectOf(trait);
            if (effect != Effect::ByConverter && effect != Effect::Intended)
                m_changed.insert(trait.name);
            if (isExplained || !m_listed.insert(trait.name).second)
                continue;
            const std::string place = block > 0 ? concat(" in block ", block.value_or(0)) : "";
            add(trait.topic, effect, m_own.statementOf(trait.key, trait.text + place),
                m_reference.statementOf(other->key, other->text + place));
        }
    }

    [[nodiscard]] Effect effectOf(const Trait& trait) const {
        const Topic topic = trait.topic;
        if (!m_isSameKind && isBeyondConverter(trait))
            return Effect::ByConverter;
        if (topic == Topic::SlidingWindow && (cannotSlide(m_own) || cannotSlide(m_reference)))
            return Effect::Intended;
        // transformers always scores experts as their architecture does, and vLLM as the config says.
        const bool loadersDisagree = trait.name == "scoring_func" && !m_own.model->isGguf();
        if (!m_knowsEffects || loadersDisagree)
            return Effect::Unknown;
        return topic == Topic::Context ? Effect::ChangesUse : Effect::ChangesOutput;
    }

    /// True if converting again would not restore the trait. One model is a folder, and the other a GGUF.
    [[nodiscard]] bool isBeyondConverter(const Trait& trait) const {
        if (!m_knowsEffects) // for some architectures it writes a constant of its own, but never for the rope's base
            return trait.topic != Topic::Rope;
        const ModelSettings& ofGguf = (m_own.model->isGguf() ? m_own : m_reference).settings.value();
        const ModelSettings& ofFolder = (m_own.model->isGguf() ? m_reference : m_own).settings.value();
        const bool hadNothingToCarry = trait.topic == Topic::Routing && !ofFolder.states(trait.name);
        const bool hasNoKey = std::ranges::contains(textsOf(ofGguf.value("has_no_key_for")), trait.name);
        return !ofGguf.states(trait.name) && (hadNothingToCarry || hasNoKey);
    }

    const DeclaredModel& m_own;
    const DeclaredModel& m_reference;
    Audit& m_audit;
    bool m_isSameKind;
    bool m_knowsEffects = true;
    /// The names of the traits that differ to some effect, and of those that have been listed.
    std::set<std::string, std::less<>> m_changed;
    std::set<std::string, std::less<>> m_listed;
};

/// Why their hyperparameters cannot be compared.
std::optional<Problem> obstacleOf(const DeclaredModel& declared, const DeclaredModel& reference) {
    if (declared.problem)
        return declared.problem;
    if (reference.problem)
        return reference.problem->ownedBy(Problem::Owner::Reference);
    if (!declared.settings)
        return Problem{.kind = Problem::Kind::Unsupported, .cause = "it has no config that names an architecture"};
    return std::nullopt;
}

} // namespace

void auditSettings(const DeclaredModel& declared, const DeclaredModel& reference, Audit& audit,
                   const std::stop_token& stop) {
    if (!reference.settings && !reference.problem)
        return;
    AuditCheck& check = audit.checks.emplace_back(AuditCheck::Kind::Settings, obstacleOf(declared, reference));
    if (declared.settings && reference.settings) {
        SettingsAudit comparison(declared, reference, audit);
        try {
            if (check.obstacle)
                comparison.compareStatedTraits();
            else
                comparison.compareHyperparameters(stop);
        } catch (const Error& error) {
            check.obstacle = error.problem();
        }
        comparison.compareKeyByKey();
    }
}

} // namespace ql
