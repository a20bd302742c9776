#pragma once

#include "engine/report/metrics.h"

// A plot as a value: data, axes, units and cell states, but no pixels. One renderer draws it in the window and in
// files.
namespace ql {

struct Range {
    double low = 0;
    double high = 0;

    [[nodiscard]] double size() const { return high - low; }
    /// Around the same middle.
    [[nodiscard]] Range widenedTo(double leastSize) const {
        const double pad = std::max(0.0, leastSize - size()) / 2;
        return {low - pad, high + pad};
    }
    bool operator==(const Range&) const = default;
};

/// Collects the range of the values that a scale can show.
class RangeFinder {
public:
    explicit RangeFinder(bool isLog = false) : m_isLog(isLog) {}

    void add(double value);
    [[nodiscard]] bool isEmpty() const { return !m_range; }
    /// Never of size 0. `margin` is a share of the size, added on each side.
    [[nodiscard]] Range range(double margin = 0) const;

private:
    bool m_isLog;
    std::optional<Range> m_range;
};

struct Axis {
    std::string title;
    Range range;
    bool isLog = false;
    bool isInteger = false;
    /// The names of positions 0, 1, 2 ... of an axis of categories.
    std::vector<std::string> labels;
    /// False where labels are numbers, of which some may be skipped.
    bool needsEveryLabel = false;
};

/// A way of storing weights, with what decides its colour: the same in every figure, whatever else that holds.
struct StorageType {
    /// The `bits` of a cell whose tensors have several types.
    static constexpr int kMixed = 1000;

    int bits = 0;  ///< 0 if unknown
    int shade = 0; ///< tells types of one width apart
    std::string name;

    auto operator<=>(const StorageType&) const = default;
};

struct ColorScale {
    /// What the colours mean. Each meaning has its own, and red always means worse.
    enum class Kind : uint8_t {
        Error,         ///< from no colour to red
        BetterOrWorse, ///< from green through no colour to red
        Amount,        ///< neither good nor bad
        Signed,        ///< likewise, on both sides of the middle
        Types,
    };

    Kind kind = Kind::Amount;
    /// The colours run the other way: the low end is the worse.
    bool isReversed = false;
    std::string title;
    /// Values beyond it get the colour of its end.
    Range range;
    bool isLog = false;
    /// Of the numbers written into cells; absent for three significant digits.
    std::optional<int> decimals;
    std::vector<StorageType> types; ///< a cell's value is then an index into these
};

enum class CellState : uint8_t { Value, Exact, Absent, Unknown, NoData, Pending, Unpaired, NonFinite, Failed };
std::string_view cellStateName(CellState state);

/// A tensor of a heatmap, or several added up.
struct GridCell {
    CellState state = CellState::Absent;
    double value = 0;
    bool isOverridden = false;
    size_t members = 0;
    TensorId tensor{}; ///< the worst member
    std::string tensorName;
    /// On a map of layers: which it holds, and its marks.
    std::vector<size_t> items;
    bool isTroubled = false;
    bool isLit = false;
};

/// The colour of a series, by what it means.
enum class Ink : uint8_t { Neutral, Faint, Strong, A, B, Better, Worse, Kind1, Kind2, Kind3, Kind4 };
constexpr size_t kKindInks = 4;
/// For the first and the second candidate in view.
constexpr Ink inkOfSlot(size_t place) {
    return place == 0 ? Ink::A : Ink::B;
}
/// For up to kKindInks kinds of layer.
constexpr Ink inkOfKind(size_t index) {
    return static_cast<Ink>(static_cast<size_t>(Ink::Kind1) + index);
}

struct Series {
    enum class Style : uint8_t { Line, MarkedLine, Area, Staircase, Bars, Points, Guide };
    /// Which of its points' names are written beside them. A later series chooses its places first.
    enum class Labels : uint8_t {
        None,
        WhereThereIsRoom,
        EveryPoint, ///< on a thin line where the room is further away

    };

    std::string name;
    Style style = Style::Line;
    Ink ink = Ink::Strong;
    int marker = 0;
    std::vector<double> x;
    std::vector<double> y; ///< NaN leaves a gap
    /// The reach of each point's error bar, up and down; empty for none.
    std::vector<double> yErrors;
    /// What each point stands for; any may be empty.
    std::vector<TensorId> tensors;
    std::vector<CandidateId> candidates;
    std::vector<std::string> pointNames;
    bool isInKey = true;
    Labels labels = Labels::None;

    void add(double atX, double atY) {
        x.push_back(atX);
        y.push_back(atY);
    }
};

/// One of a CellMap's two arrays, to be drawn over the weights' own rows and columns.
struct MapLayer {
    std::shared_ptr<const CellMap> map;
    bool showsPeak = false;

    /// Where a cell is one weight, always its signed value.
    [[nodiscard]] const std::vector<float>& values() const {
        return showsPeak || map->cell == Extent{1, 1} ? map->peak : map->rms;
    }
};

struct Panel {
    /// The panels of one column, such as the heatmaps of one model, stay together. Columns wrap where the width runs
    /// out.
    int row = 0;
    int column = 0;
    std::string title;
    /// For the CSV, and for hover.
    std::string model;
    Axis x;
    Axis y;
    std::vector<GridCell> grid; ///< row-major; y.labels by x.labels, from the top
    bool dimsUnlit = false;
    std::vector<MapLayer> maps; ///< coarse to fine
    std::vector<Series> series;
    /// Shown instead of data.
    std::string placeholder;

    /// A single point beyond the axis is drawn at its end, so that it is seen without setting the scale.
    [[nodiscard]] double shownY(const Series& own, size_t point) const {
        return own.style == Series::Style::Points ? std::clamp(own.y[point], y.range.low, y.range.high) : own.y[point];
    }
};

struct Figure {
    std::string name; ///< a stem for file names: lower-case letters and dashes
    std::string title;
    std::string subtitle; ///< names the models
    std::vector<Panel> panels;
    std::optional<ColorScale> scale;
    /// What to say if there are no panels.
    std::string placeholder;
    /// What the marks in the corners of a cell mean.
    std::string markName = "overridden by a rule";
    std::string troubleName;

    [[nodiscard]] int columnCount() const;
};

/// "w4 and mixed against original", or "12 quantizations against original".
std::string namesOf(const Report& report, std::span<const CandidateId> candidates);
/// The same for a figure of all tensors, with those that a partial report covers.
std::string subtitleOf(const Report& report, std::span<const CandidateId> candidates);

} // namespace ql
