#pragma once

#include "engine/report/metrics.h"

// A plot as a value: data, axes, units and cell states, but no pixels. One renderer draws it in the window and in
// files.
namespace ql {

struct Range {
    double low = 0;
    double high = 0;

    [[nodiscard]] double size() const { return high - low; }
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

struct ColorScale {
    enum class Kind : uint8_t { Sequential, Diverging, Categories };

    Kind kind = Kind::Sequential;
    /// Sequential scales are bright, and diverging ones orange, at the high end unless this is set.
    bool isReversed = false;
    std::string title;
    Range range;
    bool isLog = false;
    /// Of the numbers written into cells; absent for three significant digits.
    std::optional<int> decimals;
    /// So many categories, from the first on, have a colour. The others are grey.
    size_t coloredCategories = 0;
    std::vector<std::string> categories; ///< a cell's value is then an index into these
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
    /// On a map of layers: which it holds, what to write into it, and its marks.
    std::vector<size_t> items;
    std::string text;
    bool isTroubled = false;
    bool isLit = false;
};

struct Series {
    enum class Style : uint8_t { Line, MarkedLine, Area, Staircase, Bars, Points, Guide };
    /// Colours 0, 1, 2 ... are those of the palette.
    static constexpr int kNeutral = -1;

    std::string name;
    Style style = Style::Line;
    int color = 0;
    int marker = 0;
    std::vector<double> x;
    std::vector<double> y; ///< NaN leaves a gap
    /// What each point stands for; both may be empty.
    std::vector<TensorId> tensors;
    std::vector<std::string> pointNames;
    bool isInKey = true;
    /// Each point's name is written beside it, where there is room. A later series chooses its places first.
    bool showsNames = false;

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

/// "w4 and mixed against original".
std::string subtitleOf(const Report& report, std::span<const CandidateId> candidates);

} // namespace ql
