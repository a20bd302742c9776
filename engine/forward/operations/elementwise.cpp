#include "engine/forward/operations/elementwise.h"

#include "engine/forward/operations/features.h"
#include "engine/matrix/held.h"

namespace ql {
namespace {

class Elementwise : public Operation {
public:
    [[nodiscard]] bool worksInPlace() const final { return true; }
};

void passGradientOn(const Backflow& flow) {
    forEachToken(flow.out.tokens(), [&](int64_t token) {
        for (const Activations* ofInput : flow.ofIn)
            addTo(flow.ofOut.row(token), 1, ofInput->at(token));
    });
}

class Sum final : public Elementwise {
public:
    void forward(InputActivations in, const Activations& out, Pass& /*pass*/) const override {
        forEachToken(out.tokens(),
                     [&](int64_t token) { addScaled(in[0]->row(token), in[1]->at(token), 1, out.at(token)); });
    }

    void backward(const Backflow& flow, Pass& /*pass*/) const override { passGradientOn(flow); }
};

class Shift final : public Elementwise {
public:
    explicit Shift(Parameter bias) : m_bias(std::move(bias)) {}

    void forward(InputActivations in, const Activations& out, Pass& pass) const override {
        const std::vector<float> bias = m_bias.values(pass);
        forEachToken(out.tokens(), [&](int64_t token) { addScaled(in[0]->row(token), bias.data(), 1, out.at(token)); });
    }

    void backward(const Backflow& flow, Pass& /*pass*/) const override { passGradientOn(flow); }

    [[nodiscard]] std::vector<const Parameter*> parameters() const override { return {&m_bias}; }

private:
    Parameter m_bias;
};

class Scale final : public Elementwise {
public:
    explicit Scale(Parameter factors) : m_factors(std::move(factors)) {}

    void forward(InputActivations in, const Activations& out, Pass& pass) const override {
        const std::vector<float> factors = factorsFor(out.width(), pass);
        forEachToken(out.tokens(),
                     [&](int64_t token) { multiplyEach(in[0]->row(token), factors.data(), out.at(token)); });
    }

    void backward(const Backflow& flow, Pass& pass) const override {
        const std::vector<float> factors = factorsFor(flow.out.width(), pass);
        forEachToken(flow.out.tokens(), [&](int64_t token) {
            addProducts(flow.ofOut.row(token), factors.data(), flow.ofIn[0]->at(token));
        });
    }

    [[nodiscard]] std::vector<const Parameter*> parameters() const override {
        return m_factors.role.part.empty() ? std::vector<const Parameter*>() : std::vector{&m_factors};
    }

private:
    [[nodiscard]] std::vector<float> factorsFor(int64_t width, const Pass& pass) const {
        std::vector<float> factors = m_factors.values(pass);
        const float first = factors.front();
        factors.resize(static_cast<size_t>(width), first);
        return factors;
    }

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

    void backward(const Backflow& flow, Pass& /*pass*/) const override {
        forEachToken(flow.out.tokens(), [&](int64_t token) {
            const bool isGated = flow.in.size() > 1;
            activateBack(m_function, {.x = flow.in[0]->row(token),
                                      .gated = isGated ? flow.in[1]->at(token) : nullptr,
                                      .ofOut = flow.ofOut.at(token),
                                      .ofX = flow.ofIn[0]->at(token),
                                      .ofGated = isGated ? flow.ofIn[1]->at(token) : nullptr});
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

    void backward(const Backflow& flow, Pass& /*pass*/) const override {
        forEachToken(flow.out.tokens(), [&](int64_t token) {
            clampedSwigluBack({.x = flow.in[0]->row(token),
                               .gated = flow.in[1]->at(token),
                               .ofOut = flow.ofOut.at(token),
                               .ofX = flow.ofIn[0]->at(token),
                               .ofGated = flow.ofIn[1]->at(token)},
                              m_alpha, m_limit);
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

Value shift(Graph& graph, Value x, Parameter bias) {
    return graph.add<Shift>(x.width, {x}, std::move(bias));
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
