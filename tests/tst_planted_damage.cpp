// A seeded property test. Damage of several kinds and sizes is planted in the codes and scales of one layer of a sound
// model. It prints the least that was always found, which is the table in docs/damage.md; QUANTLOUPE_SEEDS sets how
// many models that is drawn from.

#include "tests/support/helpers.h"

#include <random>

using namespace ql;
using namespace ql::test;

namespace {

constexpr Extent kExtent{128, 256};
constexpr int64_t kGroup = 32;
constexpr int kLayers = 3;

enum class Packing : uint8_t { Gptq, CompressedTensors, Gguf };
enum class Verdict : uint8_t { Sound, Warning, Error };

struct Format {
    const char* name;
    Packing packing;
    int bits;
};

constexpr auto kFormats = std::to_array<Format>({{"GPTQ, 3 bits", Packing::Gptq, 3},
                                                 {"GPTQ, 4 bits", Packing::Gptq, 4},
                                                 {"compressed-tensors, 4 bits", Packing::CompressedTensors, 4},
                                                 {"Q4_0", Packing::Gguf, 4},
                                                 {"Q8_0", Packing::Gguf, 8}});

std::string layerName(int layer) {
    return concat("model.layers.", layer, ".mlp.up_proj");
}

fs::path save(const std::vector<Grid>& layers, Packing packing, const fs::path& folder) {
    ModelFile file;
    GgufFile gguf;
    for (int layer = 0; layer < kLayers; ++layer) {
        if (packing == Packing::Gptq)
            file.addGptq(layerName(layer), layers[layer]);
        else if (packing == Packing::CompressedTensors)
            file.addPacked(layerName(layer), layers[layer]);
        else
            gguf.addBlocks(concat("blk.", layer, ".ffn_up.weight"), layers[layer]);
    }
    if (packing == Packing::Gguf)
        return gguf.addText("general.architecture", "made-up").save(folder / "model.gguf");
    (packing == Packing::Gptq ? writeGptqConfig : writePackedConfig)(folder, layers.front().settings);
    return file.save(folder);
}

/// The weights of one row that share a scale.
struct Cell {
    int64_t row;
    int64_t group;
};
using Cells = std::vector<Cell>;

/// Where damage of a given size goes. More of it includes all of the less.
struct Site {
    explicit Site(uint64_t seed) : random(seed), rowOrder(kExtent.rows), groupOrder(kExtent.cols / kGroup) {
        for (std::vector<int64_t>* order : {&rowOrder, &groupOrder}) {
            std::iota(order->begin(), order->end(), 0);
            std::ranges::shuffle(*order, random);
        }
    }

    [[nodiscard]] Cells rows(double count) const {
        Cells cells;
        for (const int64_t row : std::span(rowOrder).first(static_cast<size_t>(count))) {
            for (const int64_t group : groupOrder)
                cells.push_back({row, group});
        }
        return cells;
    }
    [[nodiscard]] Cells groups(double count) const {
        Cells cells;
        for (const int64_t group : std::span(groupOrder).first(static_cast<size_t>(count))) {
            for (const int64_t row : rowOrder)
                cells.push_back({row, group});
        }
        return cells;
    }
    /// One group in neighbouring rows.
    [[nodiscard]] Cells patch(double height) const {
        Cells cells;
        for (int64_t row = 0; row < static_cast<int64_t>(height); ++row)
            cells.push_back({rowOrder.front() / 2 + row, groupOrder.front()});
        return cells;
    }

    std::mt19937_64 random;
    std::vector<int64_t> rowOrder;
    std::vector<int64_t> groupOrder;
};

void multiply(Grid& grid, const Cells& cells, double factor) {
    for (const auto& [row, group] : cells)
        grid.scale(row, group) *= static_cast<float>(factor);
}

void randomize(Grid& grid, const Cells& cells, std::mt19937_64 random) {
    const int levels = 1 << grid.settings.bits;
    for (const auto& [row, group] : cells) {
        for (int64_t col = group * kGroup; col < (group + 1) * kGroup; ++col)
            grid.code(row, col) = static_cast<int8_t>(static_cast<int>(random() % levels) - levels / 2);
    }
}

/// Swaps the first of its `lines` with the second, the third with the fourth, and so on.
void swapInPairs(Grid& grid, const Cells& cells, double lines) {
    const size_t length = cells.size() / static_cast<size_t>(lines);
    for (size_t index = 0; index < cells.size(); ++index) {
        if (index / length % 2 == 1)
            continue;
        const Cell& one = cells[index];
        const Cell& other = cells[index + length];
        std::swap(grid.scale(one.row, one.group), grid.scale(other.row, other.group));
        int8_t* codes = &grid.code(one.row, one.group * kGroup);
        std::swap_ranges(codes, codes + kGroup, &grid.code(other.row, other.group * kGroup));
    }
}

struct Damage {
    const char* name;
    /// From less damage to more.
    std::vector<double> sizes;
    /// From this one on, it must be found at 4 bits and more. The last must be found at any width.
    double sure;
    /// What may be named, besides nothing.
    std::vector<Cause> causes;
    void (*plant)(Grid& grid, const Site& site, double size);
};

const std::vector<Damage>& damages() {
    const std::vector<double> rows{1, 3, 16, 64, 128};
    const std::vector<double> groups{1, 2, 4, 8};
    const std::vector<double> up{1.01, 1.02, 1.05, 1.1, 1.2, 1.3, 1.5, 2, 3, 10, 100};
    const std::vector<double> down{0.99, 0.98, 0.95, 0.9, 0.8, 0.7, 0.5, 0.3, 0.1};
    const auto scaleRow = [](Grid& grid, const Site& site, double factor) { multiply(grid, site.rows(1), factor); };
    const auto scaleGroup = [](Grid& grid, const Site& site, double factor) { multiply(grid, site.groups(1), factor); };
    const auto scaleAll = [](Grid& grid, const Site& site, double factor) {
        multiply(grid, site.rows(kExtent.rows), factor);
    };
    static const std::vector<Damage> all{
        {"zeroed rows",
         rows,
         1,
         {Cause::Zeroed},
         [](Grid& grid, const Site& site, double count) { multiply(grid, site.rows(count), 0); }},
        {"zeroed groups",
         groups,
         1,
         {Cause::Zeroed},
         [](Grid& grid, const Site& site, double count) { multiply(grid, site.groups(count), 0); }},
        {"one group zeroed in rows",
         {1, 2, 4, 8, 16, 32, 64},
         64,
         {Cause::Zeroed},
         [](Grid& grid, const Site& site, double count) { multiply(grid, site.patch(count), 0); }},
        {"negated rows",
         rows,
         1,
         {Cause::Scaled},
         [](Grid& grid, const Site& site, double count) { multiply(grid, site.rows(count), -1); }},
        {"negated groups",
         groups,
         1,
         {Cause::Scaled},
         [](Grid& grid, const Site& site, double count) { multiply(grid, site.groups(count), -1); }},
        {"random rows",
         rows,
         1,
         {},
         [](Grid& grid, const Site& site, double count) { randomize(grid, site.rows(count), site.random); }},
        {"random groups",
         groups,
         1,
         {},
         [](Grid& grid, const Site& site, double count) { randomize(grid, site.groups(count), site.random); }},
        {"swapped rows",
         {2, 4, 16, 64, 128},
         2,
         {Cause::OutputsReordered},
         [](Grid& grid, const Site& site, double count) { swapInPairs(grid, site.rows(count), count); }},
        {"swapped groups",
         {2, 4, 8},
         2,
         {Cause::InputsReordered, Cause::HalvesSwapped},
         [](Grid& grid, const Site& site, double count) { swapInPairs(grid, site.groups(count), count); }},
        {"one row times", up, 3, {Cause::Scaled}, scaleRow},
        {"one row times", down, 0.1, {Cause::Scaled}, scaleRow},
        {"one group times", up, 2, {Cause::Scaled}, scaleGroup},
        {"one group times", down, 0.3, {Cause::Scaled}, scaleGroup},
        {"the tensor times", up, 1.5, {Cause::Scaled}, scaleAll},
        {"the tensor times", down, 0.5, {Cause::Scaled}, scaleAll},
        {"one scale times", {2, 3, 5, 10, 30, 100, 1000}, 100, {}, [](Grid& grid, const Site& site, double factor) {
             multiply(grid, site.patch(1), factor);
         }}};
    return all;
}

double squaredErrorOf(const Grid& grid, const std::vector<float>& original) {
    return std::transform_reduce(original.begin(), original.end(), grid.decoded().begin(), 0.0, std::plus(),
                                 [](double r, double c) { return (c - r) * (c - r); });
}

void require(bool holds, const std::string& what) {
    if (!holds)
        throw std::runtime_error(what);
}

/// One original, and its sound quantization.
class Subject {
public:
    Subject(const Format& format, bool isCompensated, uint64_t seed) : m_packing(format.packing), m_seed(seed) {
        const GptqSettings settings{format.bits, kGroup};
        ModelFile original;
        for (int layer = 0; layer < kLayers; ++layer) {
            const std::vector<float> values = randomWeights(kExtent, seed * kLayers + layer);
            original.addBf16(layerName(layer) + ".weight", {kExtent.rows, kExtent.cols}, values);
            const Grid plain = roundedPlainly(kExtent, values, settings);
            m_layers.push_back(isCompensated ? roundedWithGptq(kExtent, values, settings, seed + layer) : plain);
            require(!isCompensated || squaredErrorOf(m_layers.back(), values) > 1.5 * squaredErrorOf(plain, values),
                    "the compensation is too slight to test anything");
        }
        original.save(m_box / "original");
        const Report report = checked(m_layers);
        require(report.findings.empty(), concat("seed ", seed, ": a sound model has a finding"));
    }

    /// Throws if a finding is on another tensor, or names another cause.
    [[nodiscard]] Verdict verdictOn(const Damage& damage, double size) const {
        const auto layer = static_cast<int>(m_seed % kLayers);
        std::vector<Grid> layers = m_layers;
        damage.plant(layers[layer], Site(m_seed), size);
        const Report report = checked(layers);
        Verdict verdict = Verdict::Sound;
        for (const Finding& finding : report.findings) {
            const std::string what =
                concat("seed ", m_seed, ", ", damage.name, " ", shortNumber(size), ": ", finding.message());
            require(finding.tensor == layerName(layer) + ".weight" && finding.tensors.size() == 1, what);
            for (const Diagnosis& diagnosis : report.entryOf(finding.tensors.front(), kFirstCandidate).diagnoses)
                require(diagnosis.cause == Cause::Unknown || std::ranges::contains(damage.causes, diagnosis.cause),
                        what);
            require(finding.severity != Severity::Info, what);
            verdict = std::max(verdict, finding.severity == Severity::Error ? Verdict::Error : Verdict::Warning);
        }
        return verdict;
    }

    /// The index of the least size that is found. Throws if a larger one gets a milder verdict, or the largest no
    /// error.
    [[nodiscard]] size_t leastFound(const Damage& damage) const {
        std::vector<Verdict> verdicts;
        std::string course = concat("seed ", m_seed, ", ", damage.name);
        for (const double size : damage.sizes) {
            verdicts.push_back(verdictOn(damage, size));
            course += concat(" ", shortNumber(size), "→", static_cast<int>(verdicts.back()));
        }
        require(std::ranges::is_sorted(verdicts), "milder with more damage: " + course);
        require(verdicts.back() != Verdict::Sound, "never found: " + course);
        const auto least = static_cast<size_t>(std::ranges::count(verdicts, Verdict::Sound));
        const auto sure = static_cast<size_t>(std::ranges::find(damage.sizes, damage.sure) - damage.sizes.begin());
        require(least <= sure || m_layers.front().settings.bits < 4, "found too late: " + course);
        return least;
    }

private:
    [[nodiscard]] Report checked(const std::vector<Grid>& layers) const {
        return check({m_box / "original", save(layers, m_packing, m_box / "candidate")});
    }

    Sandbox m_box;
    Packing m_packing;
    uint64_t m_seed;
    std::vector<Grid> m_layers;
};

} // namespace

class TestPlantedDamage : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void isFoundOnItsTensorAndNeverMoreMildly_data() {
        QTest::addColumn<size_t>("format");
        QTest::addColumn<bool>("isCompensated");
        for (size_t format = 0; format < kFormats.size(); ++format) {
            QTest::addRow("%s, plain", kFormats.at(format).name) << format << false;
            QTest::addRow("%s, compensated", kFormats.at(format).name) << format << true;
        }
    }
    void isFoundOnItsTensorAndNeverMoreMildly() {
        QFETCH(const size_t, format);
        QFETCH(const bool, isCompensated);
        const int seeds = std::max(1, qEnvironmentVariableIntValue("QUANTLOUPE_SEEDS"));
        std::vector<size_t> least(damages().size());
        for (int seed = 0; seed < seeds; ++seed) {
            const Subject subject(kFormats.at(format), isCompensated, 1000 * format + (isCompensated ? 500 : 0) + seed);
            for (size_t kind = 0; kind < damages().size(); ++kind)
                least[kind] = std::max(least[kind], subject.leastFound(damages()[kind]));
        }
        std::vector<std::string> found;
        for (size_t kind = 0; kind < damages().size(); ++kind)
            found.push_back(concat(damages()[kind].name, " ", shortNumber(damages()[kind].sizes[least[kind]])));
        qInfo("%s", join(found, "; ").c_str());
    }
};

QTEST_GUILESS_MAIN(TestPlantedDamage)
#include "tst_planted_damage.moc"
