#pragma once

namespace gr::rff
{

struct Line {
    double intercept, slope;
};

//! A weighted least-squares line.
class LineFit
{
public:
    void add(double x, double y, double weight = 1)
    {
        d_weight += weight;
        d_x += weight * x;
        d_y += weight * y;
        d_xx += weight * x * x;
        d_xy += weight * x * y;
        d_yy += weight * y * y;
    }

    Line line() const
    {
        if (!(spread() > 0))
            return {d_weight > 0 ? d_y / d_weight : 0, 0};
        const double slope = (d_xy - d_x * d_y / d_weight) / spread();
        return {(d_y - slope * d_x) / d_weight, slope};
    }

    // These two are for unit weights and independent errors.
    double error_variance() const
    {
        const auto [intercept, slope] = line();
        return (d_yy - intercept * d_y - slope * d_xy) / (d_weight - 2);
    }
    double slope_variance() const { return error_variance() / spread(); }

private:
    double spread() const { return d_xx - d_x * d_x / d_weight; }

    double d_weight = 0, d_x = 0, d_y = 0, d_xx = 0, d_xy = 0, d_yy = 0;
};

} // namespace gr::rff
