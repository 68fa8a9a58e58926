//! What is measured: which kernels face each other, and how a fitted slope changes them.

/// Index of the Gaussian kernel `exp(-|a - b|^2 / (2 s^2))`.
pub const K: usize = 0;
/// Index of the polynomial kernel `(1 + a.b)^2`.
pub const L: usize = 1;

#[derive(Clone, Copy, PartialEq)]
pub enum Criterion {
    Lingic,
    /// The first of LiNGIC's two terms: y's moments given x.
    OneWay,
    Hsic,
}

impl Criterion {
    /// The statistic is the sum of `tr(A H B H) / n^2` over these kernels A of x and B of y.
    pub fn terms(self) -> &'static [(usize, usize)] {
        match self {
            Self::Lingic => &[(K, L), (L, K)],
            Self::OneWay => &[(K, L)],
            Self::Hsic => &[(K, K)],
        }
    }

    /// The roles of x and y when y is x's least-squares residual.
    pub fn regression_roles(self) -> [Role; 2] {
        // Once x's features are free of x, HSIC has no term left for the slope to move.
        [Role::Regressor, if self == Self::Hsic { Role::Plain } else { Role::Residual }]
    }
}

/// Least squares forces a regressor and its residual to be uncorrelated, so their rows are not
/// exchangeable. These changes to the Gaussian features `F` remove the slope to first order.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    /// `F(x)` less its least-squares fit on x.
    Regressor,
    /// `F(r) - r mean(F'(r))`
    Residual,
    /// `F(x)` less its least-squares fit on the conditioning columns, for HSIC.
    Conditioned,
}

/// The shares `mean_y`, `square_y`, `mean_x` and `square_x`. HSIC has only the first.
pub type Parts = [f64; 4];

/// The LiNGIC authors' bandwidth, in standard deviations. It is too narrow for residuals on a
/// conditioning set, where it rejects up to 13% of true nulls.
pub fn default_bandwidth(rows: usize, conditioned: bool) -> f64 {
    match rows {
        _ if conditioned => 1.0,
        0..200 => 0.8,
        200..1200 => 0.5,
        _ => 0.3,
    }
}
