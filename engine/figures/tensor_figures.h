#pragma once

#include "engine/figures/figure.h"

// Figures of one tensor.
namespace ql {

/// One tensor of some candidates. `record` is the report's own, or the same tensor measured in full.
struct TensorSubject {
    const Report& report;
    const TensorRecord& record;
    std::span<const CandidateId> candidates;
};

/// The weights of the reference and of each candidate, overlaid.
Figure valuesFigure(const TensorSubject& subject, bool isLog);
Figure errorsFigure(const TensorSubject& subject, bool isLog);
Figure codesFigure(const TensorSubject& subject, bool isLog);
Figure rowProfileFigure(const TensorSubject& subject);
Figure columnProfileFigure(const TensorSubject& subject);
Figure importanceFigure(const TensorSubject& subject);

enum class MapQuantity : uint8_t { Error, Reference, Candidate, BetweenCandidates, Harm };

/// One map of a tensor: the values of a model, or their difference from another's.
struct MapSource {
    ModelId model{};
    std::optional<ModelId> minus;
    /// In place of the difference, the harm that it does.
    bool isHarm = false;

    bool operator==(const MapSource&) const = default;
};

/// The maps that `quantity` puts side by side; nothing in place of one whose tensor is absent or cannot be decoded.
std::vector<std::optional<MapSource>> mappableSources(const TensorSubject& subject, MapQuantity quantity);

struct MapOptions {
    MapQuantity quantity = MapQuantity::Error;
    bool showsPeak = false;
    /// What was read from disk for each of mappableSources(); drawn over the report's coarse map.
    std::vector<std::shared_ptr<const CellMap>> zoomed;
};

Figure mapFigure(const TensorSubject& subject, const MapOptions& options);

/// Why an entry has no error to show; empty if it has one.
std::string whyNoError(const Report& report, const Entry& entry);

} // namespace ql
