<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="2.0" modelName="cartpole" guid="nlq-cartpole-1"
                     variableNamingConvention="structured">
  <CoSimulation modelIdentifier="cartpole" canHandleVariableCommunicationStepSize="true"
                canNotUseMemoryManagementFunctions="true"/>
  <DefaultExperiment startTime="0" stepSize="0.04"/>
  <ModelVariables>
    <ScalarVariable name="cart.s" valueReference="0" causality="output" initial="exact">
      <Real start="0"/>
    </ScalarVariable>
    <ScalarVariable name="cart.v" valueReference="1" causality="output" initial="exact">
      <Real start="0"/>
    </ScalarVariable>
    <ScalarVariable name="pole.phi" valueReference="2" causality="output" initial="exact">
      <Real start="0"/>
    </ScalarVariable>
    <ScalarVariable name="pole.w" valueReference="3" causality="output" initial="exact">
      <Real start="0"/>
    </ScalarVariable>
    <ScalarVariable name="cart.f" valueReference="4" causality="input">
      <Real start="0"/>
    </ScalarVariable>
    <ScalarVariable name="cart.m" valueReference="5" causality="parameter" variability="fixed">
      <Real start="1"/>
    </ScalarVariable>
    <ScalarVariable name="pole.m" valueReference="6" causality="parameter" variability="fixed">
      <Real start="0.3"/>
    </ScalarVariable>
    <ScalarVariable name="pole.l" valueReference="7" causality="parameter" variability="fixed">
      <Real start="0.6"/>
    </ScalarVariable>
  </ModelVariables>
  <ModelStructure>
    <Outputs>
      <Unknown index="1" dependencies=""/>
      <Unknown index="2" dependencies=""/>
      <Unknown index="3" dependencies=""/>
      <Unknown index="4" dependencies=""/>
    </Outputs>
  </ModelStructure>
</fmiModelDescription>
