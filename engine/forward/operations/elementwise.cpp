#include "engine/forward/operations/elementwise.h"

#include "engine/forward/operations/features.h"
#include "engine/matrix/held.h"

namespace ql {
namespace {

class Elementwise : public Operation {
public:
    [[nodiscard]] bool worksInPlace() const final { return true; }
};

class Sum final : public Elementwise {
public:
    void forward(InputActivations in, const Activations& out, Pass& /*pass*/) const override {
        forEachToken(out.tokens(),
                     [&](int64_t token) { addScaled(in[0]->row(token), in[1]->at(token), 1, out.at(token)); });
    }
};

class Scale final : public Elementwise {
public:
    explicit Scale(Parameter factors) : m_factors(std::move(factors)) {}

    void forward(InputActivations in, const Activations& out, Pass& pass) const override {
        std::vector<float> factors = m_factors.values(pass.stop);
        const float first = factors.front();
        factors.resize(static_cast<size_t>(out.width()), first);
        forEachToken(out.tokens(),
                     [&](int64_t token) { multiplyEach(in[0]->row(token), factors.data(), out.at(token)); });
    }

private:
    Parameter m_factors;
};

class Activation final : public Elementwise {
public:
    explicit Activation(Nonlinearity function) : m_function(function) {}

    void forward(InputActivations in, const Activations& out, Pass& /*pass*/) const override {
        forEachToken(out.tokens(), [&](int64_t token) {
            activate(m_function, in[0]->row(token), in.size() > 1 ? in[1]->at(token) : nullptr, out.at(token));
        });
    }

private:
    Nonlinearity m_function;
};

class ClampedSwiglu final : public Elementwise {
public:
    ClampedSwiglu(float alpha, float limit) : m_alpha(alpha), m_limit(limit) {}

    void forward(InputActivations in, const Activations& out, Pass& /*pass*/) const override {
        forEachToken(out.tokens(), [&](int64_t token) {
            clampedSwiglu(in[0]->row(token), in[1]->at(token), m_alpha, m_limit, out.at(token));
        });
    }

private:
    float m_alpha;
    float m_limit;
};

} // namespace

Value sum(Graph& graph, Value x, Value y) {
    return graph.add<Sum>(x.width, {x, y});
}

Value scale(Graph& graph, Value x, float factor) {
    return factor == 1 ? x : scale(graph, x, Parameter{{1, 1}, [factor] { return held({factor}); }});
}

Value scale(Graph& graph, Value x, Parameter factors) {
    return graph.add<Scale>(x.width, {x}, std::move(factors));
}

Value activation(Graph& graph, Nonlinearity f, Value x, std::optional<Value> gated) {
    if (!gated)
        return graph.add<Activation>(x.width, {x}, f);
    if (x.width != gated->width)
        x = regroup(graph, gated->width, {{.from = x, .count = 1}});
    return graph.add<Activation>(x.width, {x, *gated}, f);
}

Value clampedSwiglu(Graph& graph, Value gate, Value up, float alpha, float limit) {
    return graph.add<ClampedSwiglu>(gate.width, {gate, up}, alpha, limit);
}

} // namespace ql
