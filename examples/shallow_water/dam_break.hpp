#pragma once

/// A square basin with walls, whose dam along a diagonal vanishes at time 0. Metres and seconds.
struct DamBreak {
  double side = 100;
  double upstream = 2;    ///< The depth south-west of the dam.
  double downstream = 1;  ///< The depth north-east of it, which is less but not zero.
  double gravity = 9.81;
};
