#pragma once

#include "engine/run/scoring.h"

#include <QObject>

namespace ql {

/// Where views ask for output error and harm. The results come with the report.
class ScoringBackend : public QObject {
    Q_OBJECT

public:
    enum class Phase : uint8_t {
        Unavailable, ///< there is no reference, or no candidate with its weights at hand
        Waiting,     ///< for the weights to be compared, or for the models to be checked
        Refused,
        Offered,
        Running,
        Done,
    };

    /// What the models are run on. It outlasts the models.
    struct Choice {
        std::filesystem::path text; ///< empty for the usual one
        int64_t tokens = ScoringText::kUsualTokens;
    };

    [[nodiscard]] virtual Phase phase() const = 0;
    /// While it is offered or running.
    [[nodiscard]] virtual ScoringProgress progress() const = 0;
    /// Why it is refused.
    [[nodiscard]] virtual QString refusal() const = 0;
    [[nodiscard]] virtual const Choice& choice() const = 0;

    virtual void choose(Choice choice) = 0;
    virtual void start() = 0;

    // The same for harm, which is measured only on request, after output error.
    [[nodiscard]] virtual Phase harmPhase() const = 0;
    [[nodiscard]] virtual ScoringProgress harmProgress() const = 0;
    [[nodiscard]] virtual QString harmRefusal() const = 0;
    virtual void startHarm() = 0;

    /// Stops both.
    virtual void cancel() = 0;

Q_SIGNALS:
    /// The phase has changed, or the progress has.
    void changed();
};

} // namespace ql
