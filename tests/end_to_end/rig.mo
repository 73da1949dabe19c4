// A stable motor, which one Euler step of 0.2 makes unstable, beside the bouncing ball of ball_fmu.c.
model Rig
  parameter Real inertia = 0.01;
  input Real volts;
  input Real load;
  output Real phi(start = 0, fixed = true);
  output Real w(start = 0, fixed = true);
  output Real i(start = 0, fixed = true);
  output Real power;
  Real h(start = 1, fixed = true);
  Real v(start = 0, fixed = true);
equation
  der(phi) = w;
  inertia*der(w) = 0.1*i - 0.05*w - load;
  0.05*der(i) = volts - i - 0.1*w;
  power = volts*i;
  assert(volts < 1000, "the winding has burnt");
  der(h) = v;
  der(v) = if time < 2.5 then -10 else 0;
  when h < 0 then
    reinit(v, -0.8*pre(v));
  end when;
end Rig;
